#include <fmt/ranges.h>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/visit.hpp"
#include "fakes/machine/docker_cli/verbs.hpp"

namespace misfire::vm::cli {

void Session::parse(std::string_view known, OptionOrder order) {
  call.options.clear();
  call.parse(known, order);
  // Unlike GNU's programs, it takes -u=root.
  for (auto& option : call.options) {
    if (option.value.starts_with('=')) option.value.erase(0, 1);
  }
}

void Session::need_operands(std::size_t count) {
  if (call.operands.size() >= count) return;
  fail(fmt::format("\"docker {}\" requires at least {}.", verb, counted(count, "argument")));
}

void Session::need_daemon() {
  if (!daemon.down()) return;
  fail(
      "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon "
      "running?");
}

void Session::report(const HttpError& error) {
  const std::string_view message = error.what();
  if (verb != "run") {
    call.print_error(fmt::format("Error response from daemon: {}\n", message));
    call.status = 1;
    return;
  }
  call.print_error(fmt::format("docker: Error response from daemon: {}.\n", message));
  call.status = !contains(message, "unable to start")    ? 125
                : contains(message, "permission denied") ? 126
                                                         : 127;
}

void Session::fail(std::string_view message, int status) {
  call.print_error(fmt::format("{}\n", message));
  call.stop(status);
}

Task<> Session::begin_change(Duration takes) {
  call.has_fallback = false;
  co_await call.flush();
  Script script;
  script.command = fmt::to_string(fmt::join(call.process.arguments(), " "));
  script.takes = takes;
  const auto program = guest::player_of(std::move(script));
  co_await program(call.process);
  need_daemon();
}

Task<> Session::wait_on(const Containers& containers) {
  for (const auto& container : containers) {
    container->listeners.emplace_back([wake = waker_of(call.process)](auto&, auto) {
      wake();
      return false;
    });
  }
  co_await call.process.wait_for_change();
  if (daemon.down()) fail("unexpected EOF");
}

Task<> Session::wait_for_exit(ContainerPtr container) {
  co_await call.flush();
  const Containers watched{std::move(container)};
  const auto process = watched[0]->process;
  while (process && process->running()) co_await wait_on(watched);
}

}  // namespace misfire::vm::cli
