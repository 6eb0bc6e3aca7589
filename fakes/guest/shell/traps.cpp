#include "fakes/guest/shell/traps.hpp"

#include "fakes/guest/shell/interpreter.hpp"

namespace misfire::guest::shell {
namespace {

Task<> run_trap(Shell& shell, int trap, std::string action) {
  const int status = shell.status;
  const auto pipe_status = shell.pipe_status;
  const Override<std::optional<int>> before(shell.status_before_trap, status);
  const Override<int> conditions(shell.conditions, 0);
  const Override<int> level(shell.trace_level, shell.trace_level + (trap == exit_trap ? 0 : 1));
  const int line = trap == error_trap ? shell.line : 1;
  const std::string origin = trap == exit_trap ? "exit trap" : "trap";
  co_await execute_text(shell, std::move(action), origin, line);
  if (shell.running()) shell.status = status;
  shell.pipe_status = pipe_status;
}

}  // namespace

void watch_signals(Shell& shell) {
  auto& process = *shell.process;
  for (int signal = 1; signal < SIGSYS; ++signal) {
    if (signal == SIGKILL || signal == SIGSTOP) continue;
    const auto is = [&](auto... signals) { return ((signal == signals) || ...); };
    const bool noticed = (shell.interactive && is(SIGINT, SIGQUIT, SIGTERM)) ||
                         (shell.traps.contains(exit_trap) &&
                          is(SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM));
    if (const auto trap = shell.traps.find(signal); trap != shell.traps.end()) {
      process.set_on_signal(signal, trap->second.empty() ? OnSignal::ignore : OnSignal::handle);
    } else if (process.on_signal(signal) != OnSignal::ignore) {
      process.set_on_signal(signal, noticed ? OnSignal::handle : OnSignal::take_default);
    }
  }
}

Task<> collect_signals(Shell& shell) {
  auto& process = *shell.process;
  while (const auto signal = process.take_signal()) {
    if (shell.traps.contains(*signal) || (shell.interactive && *signal == SIGINT)) {
      shell.pending_signals.push_back(*signal);
    } else if (!shell.interactive || (*signal != SIGTERM && *signal != SIGQUIT)) {
      co_await finish(shell);
      process.set_on_signal(*signal, OnSignal::take_default);
      process.kill(process.pid(), *signal);
    }
  }
}

Task<> run_traps(Shell& shell) {
  co_await collect_signals(shell);
  while (!shell.pending_signals.empty() && shell.running()) {
    const int signal = shell.pending_signals.front();
    std::erase(shell.pending_signals, signal);
    if (shell.traps.contains(signal)) {
      co_await run_trap(shell, signal, shell.traps[signal]);
    } else if (signal == SIGINT) {
      co_await shell.process->print_error("\n");
      shell.flow = Flow::drop_line;
      shell.status = 128 + SIGINT;
    }
  }
}

Task<> note_failure(Shell& shell) {
  if (shell.conditions > 0) co_return;
  // Taken out while it runs, so that it does not set itself off.
  if (auto trap = shell.traps.extract(error_trap)) {
    co_await run_trap(shell, error_trap, trap.mapped());
    shell.traps.insert(std::move(trap));
  }
  if (shell.on("errexit") && shell.running()) co_await begin_exit(shell, false);
}

Task<int> finish(Shell& shell) {
  if (auto trap = shell.traps.extract(exit_trap)) {
    shell.flow = Flow::normal;
    co_await run_trap(shell, exit_trap, trap.mapped());
  }
  co_return shell.status;
}

Task<> begin_exit(Shell& shell, bool asked) {
  const bool in_function = shell.variables.in_function();
  const bool trap_runs_here = in_function ? asked || shell.redirected_calls == 0
                                          : shell.input != 'c' || shell.subshells > 0;
  if (trap_runs_here && shell.traps.contains(exit_trap)) {
    const Override<Variables> variables(shell.variables, shell.variables);
    while (!asked && !shell.forked && shell.variables.in_function()) shell.variables.leave_scope();
    co_await finish(shell);
  }
  shell.flow = Flow::exit;
}

bool has_traps(const Shell& shell) {
  return std::any_of(shell.traps.begin(), shell.traps.end(),
                     [](const auto& trap) { return !trap.second.empty(); });
}

}  // namespace misfire::guest::shell
