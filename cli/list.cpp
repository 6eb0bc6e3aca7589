// `misfire list` and `misfire schema`, straight from the tables that the code runs on.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "fakes/providers.hpp"
#include "harness/clients/ssh/client_files.hpp"
#include "harness/clients/system/scratch.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/report/json.hpp"
#include "scenarios/clients/builtins.hpp"
#include "scenarios/format/json_schema.hpp"
#include "scenarios/format/scenario_shape.hpp"

namespace misfire {
namespace {

void list_faults() {
  const auto providers = default_world().providers;
  for (const auto& kind : fault_kinds()) {
    fmt::print("{:<18}{}. Took effect: {}. Class: {}.\n", kind.name, kind.client_sees,
               to_string(kind.took_effect), to_string(kind.fault_class));
    const auto needs = kind.needs & ~trait::of_the_way;
    std::vector<std::string_view> operations;
    for (const auto& provider : providers) {
      for (const auto* operation : provider.operations) {
        if (needs != 0 && (needs & ~operation->traits) == 0) operations.push_back(operation->name);
      }
    }
    if (!operations.empty())
      fmt::print("{:<18}Only on {}, and declared routes of that kind.\n", "",
                 fmt::join(operations, ", "));
    for (const auto& parameter : kind.parameters) {
      const auto choices = parameter.choices.empty()
                               ? ""
                               : fmt::format(": {}", fmt::join(parameter.choices, " or "));
      const auto fallback =
          parameter.fallback ? fmt::format(" (default {})", describe(*parameter.fallback)) : "";
      fmt::print("    {:<14}{}{}{}\n", parameter.name, parameter.about, choices, fallback);
    }
  }
}

// The test plugins read this, so each line stays two words.
void list_variables() {
  const Scratch scratch;
  const auto print = [](std::string_view action, std::string_view name) {
    fmt::print("{:<7}{}\n", action, name);
  };
  for (const auto& provider : default_world().providers) {
    for (const auto name : provider.variables) print("set", name);
    if (provider.serves_ssh) {
      for (const auto& variable : prepare_ssh_client(scratch.path(), provider.name, 0))
        print("set", variable.first);
    }
    if (!provider.configure) continue;
    for (const auto& variable : provider.configure("http://127.0.0.1", scratch.path()))
      print("set", variable.first);
  }
  for (const auto& provider : default_world().providers) {
    for (const auto& glob : provider.overriding_variables) print("unset", glob);
  }
  print("unset", "*_proxy");
}

}  // namespace

int print_schema() {
  fmt::print(
      "{}",
      to_text(json_schema(scenario_shape(default_world().providers, clients::builtin_names()))));
  return exit_status::pass;
}

int list(const Options& options) {
  if (options.topic == "faults") list_faults();
  if (options.topic == "variables") list_variables();
  if (options.topic == "operations") {
    for (const auto& provider : default_world().providers) {
      for (const auto* operation : provider.operations)
        fmt::print("{:<25} {}\n", operation->name, operation->about);
    }
    fmt::print("{:<25} A route that the scenario declares in world.routes\n", "http.NAME");
  }
  if (options.topic == "invariants") {
    for (const auto& invariant : invariants())
      fmt::print("{:<18}{}\n", invariant.name, invariant.holds_when);
  }
  if (options.topic == "clients") {
    for (const auto& client : clients::builtins())
      fmt::print("{:<28}{}\n", client.name, client.about);
  }
  return exit_status::pass;
}

}  // namespace misfire
