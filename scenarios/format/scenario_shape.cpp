#include "scenarios/format/scenario_shape.hpp"

#include "fakes/providers.hpp"
#include "harness/faults/table.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/report/json.hpp"
#include "scenarios/format/real_servers.hpp"

namespace misfire {
namespace {

using namespace shape;

Shape operation(const Providers& providers, bool or_provider = false) {
  std::vector<std::string> names;
  for (const auto& provider : providers) {
    for (const auto* known : provider.operations) names.emplace_back(known->name);
  }
  for (const auto& provider : providers) {
    if (or_provider) names.emplace_back(provider.name);
  }
  return choice("operation", std::move(names));
}

Shape parameter_shape(const Parameter& parameter) {
  switch (parameter.type) {
    case Parameter::Type::flag:
      return flag();
    case Parameter::Type::number:
      return number(parameter.least, parameter.most);
    case Parameter::Type::duration:
      return duration();
    case Parameter::Type::choice:
      return choice("value", parameter.choices);
    case Parameter::Type::text:
      break;
  }
  return text();
}

Shape match_field() {
  return text().as("match", "a glob on the request's command, its target, or COMMAND@TARGET");
}

Shape origin_field() {
  return object({
                    text().as_required("file", "from the project's root"),
                    text().as_required("function", "the one that makes the request"),
                    list(text()).as("callers", "FILE:FUNCTION for each, innermost first"),
                    text().as("code", "the text of the line"),
                    text().as("program", "the program that the line starts, such as docker rm"),
                    text().as("subject", "a glob on the request's command or target"),
                })
      .as("from", "the code that makes the request; nth then counts only its requests");
}

Shape expect(const Providers& providers) {
  const auto survival = object({
      operation(providers, true).as("on", "faults on this operation"),
      choice("fault", fault_names()).as("fault", "faults of this kind"),
      match_field(),
      flag().as("always", "even if they never clear"),
  });
  const auto attempts = object({
      operation(providers).as_required(
          "on", "the operation; refused connections to its provider count too"),
      match_field(),
      number(0).as("count", "how many attempts"),
      list(duration()).as("gaps", "the time from each attempt to the next"),
      duration().as("within", "how far a gap may be off; 10ms by default"),
  });
  return object({
      list(choice("invariant", invariant_names())).as("violates", "the invariants that must break"),
      flag().as("succeeds",
                "true: the client must succeed; false: it is meant to fail without faults"),
      list(either({operation(providers), survival}))
          .as("survives", "faults that the client must ride out"),
      list(attempts).as("attempts", "the client's retry policy"),
      text().as("answer", "a glob on the answer that the client must give"),
      text().as("error", "a glob on the error that the client must fail with"),
  });
}

}  // namespace

Shape plan_shape(const Providers& providers) {
  std::vector<Shape> options;
  for (const auto& kind : fault_kinds()) {
    std::vector<Shape> fields{
        choice("fault", {std::string(kind.name)})
            .as_required("fault", "the kind of fault; see misfire list faults"),
        operation(providers, true).as_required("on", "the operation; see misfire list operations"),
        match_field(),
        origin_field(),
        number(1, 1'000'000)
            .as("nth", "the first matching request to inject it into; 1 by default"),
        either({number(1, 1'000'000), choice("value", {"always"})})
            .as("times", "how many in a row; 1 by default"),
    };
    for (const auto& parameter : kind.parameters) {
      fields.push_back(parameter_shape(parameter).as(std::string(parameter.name), parameter.about));
    }
    options.push_back(object(std::move(fields)));
    options.back().about = kind.client_sees;
  }
  return list(tagged(std::move(options)));
}

Shape scenario_shape(const Providers& providers, const std::vector<std::string>& builtins) {
  const auto builtin = object(
      {choice("built-in client", builtins).as_required("builtin", "see misfire list clients")});
  return object({
      number(format_version, format_version).as_required("misfire", "the format version, 1"),
      text().as("$schema", "where editors find the JSON Schema"),
      text().as("name", "the file's name by default"),
      text().as("about", "what happens, for people"),
      text().as("source", "where the incident was reported"),
      text().as("project_file", "paths start at the nearest folder above that has this file"),
      text().as("extends",
                "a scenario whose env, service, world, answer and limits this one takes"),
      either({list(text(), 1), builtin}).as("client", "the program and its arguments"),
      text().as("test", "the one test to run, if the client is a test runner"),
      text().as("workdir", "the client's working folder, from this file's"),
      map(either({text(), number(0, INT64_MAX), flag()}))
          .as("env", "variables, in which {MISFIRE_HTTP_URL} and its like are filled in"),
      service_shape().as("service", "your own server, which is started for each run"),
      choice("clock", {"simulated", "real"}).as("clock", "what a child program's time follows"),
      choice("guest", {"model", "real"})
          .as("guest", "whether commands are modelled, or really run"),
      flag().as("rerun", "after a crash or a loud failure, the client is started again"),
      number(0, INT64_MAX).as("seed", "seeds ids and the client's randomness; 0 by default"),
      world_shape().as("world", "what exists, and what commands do"),
      plan_shape(providers).as("faults", "what goes wrong"),
      object({list(text()).as("ignore", "globs on lines that are not part of the answer"),
              list(text()).as("ignore_files",
                              "globs on local or guest files that are not part of the result"),
              text().as("file", "the answer is this file in the client's working folder")})
          .as("answer", "what counts as the client's answer"),
      object({duration().as("time", "the client must end by then"),
              duration().as("busy", "the CPU time that the client may use without a pause"),
              number(1).as("requests", "the client must end within this many requests")})
          .as("limits", "when a run counts as endless"),
      expect(providers).as("expect", "what must happen"),
  });
}

}  // namespace misfire
