#include "scenarios/clients/builtins.hpp"

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/clients/container_retry.hpp"
#include "scenarios/clients/gateway_history.hpp"
#include "scenarios/clients/retried_exec.hpp"

namespace misfire::clients {
namespace {

constexpr const char* migration = "./migrate.sh";

template <class Run, class... Arguments>
Client bound(Run run, Arguments... arguments) {
  return [=](Environment& environment) { return run(environment, arguments...); };
}

Client sandbox(SandboxHabits habits) {
  return bound(run_in_sandbox, migration, habits);
}

}  // namespace

const std::vector<Builtin>& builtins() {
  using enum GatewayForm;
  static const std::vector<Builtin> table{
      {"sandbox/retries-exec", "Gives exec the same retry wrapper as its reads",
       sandbox({.exec_retry = ExecRetry::like_a_read})},
      {"sandbox/never-retries-exec", "Sends exec once, on a pooled connection",
       sandbox({.exec_retry = ExecRetry::never})},
      {"sandbox/hammers", "Retries fifty times with no pause",
       sandbox({.attempts = 50, .backs_off = false})},
      {"sandbox/no-deadline", "Waits for a reply for ever", sandbox({.has_deadlines = false})},
      {"sandbox/ignores-exit", "Takes any exit code for success",
       sandbox({.checks_exit_code = false})},
      {"sandbox/careful", "Sends exec on a fresh connection, and looks before it sends again",
       sandbox({})},
      {"container/starts-afresh", "Makes a new container for each of three attempts",
       bound(run_in_new_containers, migration)},
      {"container/careful",
       "Keeps one container for all attempts, and looks before it starts again",
       bound(run_in_one_container, migration)},
      {"history/ignores-exit", "Reads a gateway's history, whatever the exit code",
       bound(read_history, ignores_exit)},
      {"history/fixed", "Tries three times on exit -1, then raises", bound(read_history, fixed)},
      {"history/careful", "Takes only exit 0, or proof that there is no history",
       bound(read_history, careful)},
      {"deploy/needs-logs", "Lets a failed log dump stop a deploy",
       bound(deploy_gateway, ignores_exit)},
      {"deploy/fixed", "Warns of a failed log dump, and goes on", bound(deploy_gateway, fixed)},
  };
  return table;
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const auto& entry : builtins()) names.emplace_back(entry.name);
  return names;
}

const Client& builtin(std::string_view name) {
  for (const auto& entry : builtins()) {
    if (entry.name == name) return entry.client;
  }
  throw InputError(unknown_name("built-in client", name, builtin_names()));
}

}  // namespace misfire::clients
