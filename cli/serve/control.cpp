#include "cli/serve/control.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/kit/shape.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/process/claims.hpp"
#include "harness/history/describe.hpp"
#include "harness/report/json.hpp"
#include "harness/report/terminal.hpp"
#include "scenarios/clients/builtins.hpp"

namespace misfire {
namespace {

Response reply(int status, const Tree& body) {
  return {status, {{"Content-Type", "application/json"}}, to_text(body)};
}

Document read_body(const std::string& body, std::vector<Shape> fields) {
  Document document("the request", body.empty() ? "{}" : body);
  validate(document, document.root(), shape::object(std::move(fields)));
  return document;
}

// With neither key, the client succeeded and has no answer.
std::vector<Claim> read_claim(const std::string& body) {
  const auto document = read_body(
      body, {Shape{}.as("ok", "the client's answer"), shape::text().as("error", "its error")});
  const auto& root = document.root();
  if (root.size() > 1) document.fail("error", R"(give "ok" or "error", not both)");
  auto line = root.empty() ? Tree{{"ok", ""}} : root;
  line["call"] = "";
  return reported_claims(line.dump());
}

// A file's text may have comments, which the caller's JSON library would refuse.
Scenario scenario_in(const Tree& value, const Scenario& served) {
  return parse_scenario("the scenario", value.is_string() ? value.get<std::string>() : value.dump(),
                        clients::builtin_names(),
                        {.reads_environment = false, .has_real_guest = served.guest_for_others()});
}

struct Start {
  Scenario scenario;
  bool manual_clock;
};

Start read_start(const std::string& body, const Scenario& fallback) {
  const auto document = read_body(
      body, {Shape{}.as("scenario", "what the world starts as"),
             shape::choice("clock", {"real", "manual"}).as("clock", "what moves its time")});
  const auto& root = document.root();
  return {root.contains("scenario") ? scenario_in(root["scenario"], fallback) : fallback,
          root.value("clock", "") == "manual"};
}

Tree ledger_json(World& world, const Secrets& secrets) {
  auto ledger = world.ledger();
  ledger.ended = world.record().stamp();
  auto events = timeline(ledger);
  events.pop_back();
  for (auto& event : events) event.text = secrets.hide(event.text);
  Tree json{{"requests", Tree::array()},
            {"commands", Tree::array()},
            {"resources", Tree::array()},
            {"faults", Tree::array()},
            {"timeline", to_json(events)}};
  for (std::size_t i = 0; i < ledger.plan.size(); ++i) {
    json["faults"].push_back(
        {{"fault", secrets.hide(describe(ledger.plan[i]))},
         {"fired", std::ranges::count(ledger.firings, i, &Firing::fault) > 0}});
  }
  for (const auto& call : ledger.calls) {
    json["requests"].push_back({{"operation", call.operation->name},
                                {"command", secrets.hide(call.command)},
                                {"target", secrets.hide(call.target)},
                                {"status", call.status},
                                {"intact", call.intact()}});
  }
  for (const auto& execution : ledger.executions) {
    json["commands"].push_back({{"command", secrets.hide(execution.command)},
                                {"pid", execution.pid},
                                {"stdout", secrets.hide(execution.output)},
                                {"exit", execution.end ? Tree(execution.end->exit_code) : Tree()}});
  }
  for (const auto& resource : ledger.resources) {
    if (resource.seeded) continue;
    json["resources"].push_back({{"kind", resource.kind},
                                 {"name", secrets.hide(resource.name)},
                                 {"removed", resource.removed.has_value()}});
  }
  return json;
}

Tree verdict_json(ServedWorld& world, const std::string& body) {
  const auto outcome = world.verdict(read_claim(body));
  const auto report = Tree::parse(json_report({outcome}));
  return {{"verdict", report["verdict"]},
          {"checked", world.checked_invariants()},
          {"findings", report["findings"]},
          {"text", render(outcome)}};
}

}  // namespace

Response control_error(int status, std::string_view message) {
  return reply(status, {{"error", Secrets(secrets_in_environment()).hide(message)}});
}

ControlApi::ControlApi(Scenario scenario, std::vector<std::string> hosts)
    : scenario_(std::move(scenario)), hosts_(std::move(hosts)) {
  worlds_.try_emplace("default", scenario_, false);
}

// A web page can reach loopback too, directly or by rebinding its own name to it.
void ControlApi::check_origin(const Request& request) const {
  if (std::ranges::count(hosts_, lowercase(request.header("host"))) == 0) {
    throw HttpError(403, fmt::format("the Host header must be {}", fmt::join(hosts_, " or ")));
  }
  const auto origin = lowercase(request.header("origin"));
  const auto is_origin = [&](const std::string& host) {
    return contains(host, ":") && origin == "http://" + host;
  };
  if (!origin.empty() && std::ranges::none_of(hosts_, is_origin))
    throw HttpError(403, "requests from another origin are refused");
}

Response ControlApi::handle(const Request& request) {
  try {
    check_origin(request);
    return route(request);
  } catch (const HttpError& error) {
    return control_error(error.status(), error.what());
  } catch (const InputError& error) {
    return control_error(400, error.what());
  } catch (const std::system_error& error) {
    return control_error(503, error.what());
  }
}

Response ControlApi::route(const Request& request) {
  const auto& segments = request.segments;
  if (request.method == "POST" && request.path == "/worlds") return create(request);
  if (segments.size() < 2 || segments.size() > 3 || segments[0] != "worlds") {
    throw HttpError(404, "the routes are POST /worlds and those below /worlds/ID");
  }
  if (!worlds_.contains(segments[1]))
    throw HttpError(404, fmt::format("there is no world \"{}\"", printable(segments[1])));
  return reply(200, act(segments[1],
                        segments.size() == 2 ? request.method : request.method + ' ' + segments[2],
                        request.body));
}

Response ControlApi::create(const Request& request) {
  if (worlds_.size() >= world_limit)
    throw HttpError(409,
                    fmt::format("the limit of {} worlds is reached; delete some", world_limit));
  auto [scenario, manual_clock] = read_start(request.body, scenario_);
  const auto id = std::to_string(++made_);
  worlds_.try_emplace(id, std::move(scenario), manual_clock);
  return reply(201, describe(id));
}

Tree ControlApi::act(const std::string& id, const std::string& action, const std::string& body) {
  auto& served = worlds_.at(id);
  served.pump();
  if (action == "GET ledger") return ledger_json(served.world(), served.secrets());
  if (action == "GET verdict" || action == "POST verdict") return verdict_json(served, body);
  if (action == "DELETE") {
    worlds_.erase(id);
    return Tree::object();
  }
  if (action == "POST faults") {
    const auto document =
        read_body(body, {Shape{}.as_required("faults", "a list of faults, as in a scenario")});
    for (auto& fault : served.plan_reader().read(document))
      served.world().injector().arm(std::move(fault));
  } else if (action == "POST clock") {
    served.advance(read_duration(
        read_body(body, {shape::duration().as_required("advance", "how far")}).root(), "advance"));
  } else if (action == "POST baseline") {
    served.keep_as_fault_free(read_claim(body));
  } else if (action == "POST reset") {
    served.reset();
  } else if (action == "PUT") {
    auto [scenario, manual_clock] = read_start(body, scenario_);
    served.become(std::move(scenario), manual_clock);
  } else if (action != "GET") {
    throw HttpError(404,
                    unknown_name("action", action,
                                 {"GET", "PUT", "DELETE", "POST faults", "POST clock", "GET ledger",
                                  "POST verdict", "POST baseline", "POST reset"}));
  }
  served.pump();
  return describe(id);
}

Tree ControlApi::describe(const std::string& id) {
  auto& served = worlds_.at(id);
  Tree json{{"id", id}, {"seconds", std::chrono::duration<double>(served.world().now()).count()}};
  json["requests"] = served.world().ledger().calls.size();
  json["connections"] = served.world().ledger().connects.size();
  for (const auto& [name, value] : served.variables()) json["env"][name] = value;
  return json;
}

}  // namespace misfire
