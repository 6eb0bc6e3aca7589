// The built-ins for the process's folder, mask, limits, signals and jobs.
#include <fmt/format.h>

#include <filesystem>

#include "fakes/guest/shell/builtins.hpp"
#include "fakes/guest/shell/children.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "fakes/guest/utilities/builtins.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

int enter_folder(Call& call, const std::string& target) {
  auto& shell = call.shell;
  const bool physical = call.has('P') || shell.on("physical");
  auto path = (std::filesystem::path(shell.folder) / target).lexically_normal().string();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (!text_of(shell, "CDPATH").empty()) call.not_modelled("with CDPATH");
  if (const Errno error = shell.process->change_folder(physical ? target : path)) {
    return call.fail(fmt::format("{}: {}", target, error_text(error)));
  }
  assign(shell, {"OLDPWD"}, shell.folder);
  shell.folder = physical ? shell.process->folder() : path;
  assign(shell, {"PWD"}, shell.folder);
  return 0;
}

std::optional<int> parse_trap(Call& call, const std::string& name) {
  const auto upper = uppercase(name);
  if (upper == "EXIT" || upper == "0") return exit_trap;
  if (upper == "ERR") return error_trap;
  const auto signal = parse_signal(name);
  if (upper == "DEBUG" || upper == "RETURN" || signal == SIGCHLD) call.not_modelled("on " + name);
  if (!signal) call.fail(name + ": invalid signal specification");
  return signal;
}

int print_traps(Call& call) {
  if (call.shell.subshells > 0) call.not_modelled("listing traps in a subshell");
  std::set<int> wanted;
  for (const auto& name : call.operands()) wanted.insert(parse_trap(call, name).value_or(-1));
  for (const auto& [number, action] : call.shell.traps) {
    if (!wanted.empty() && !wanted.contains(number)) continue;
    const auto name = number == exit_trap    ? "EXIT"
                      : number == error_trap ? "ERR"
                                             : fmt::format("SIG{}", signal_name(number));
    call.output += fmt::format("trap -- {} {}\n", single_quoted(action), name);
  }
  return wanted.contains(-1) ? 1 : 0;
}

// Returns the job's status, or nothing if a signal with a trap came first.
Task<std::optional<int>> await_job(Shell& shell, Job& job) {
  for (;;) {
    const Errno error = co_await wait_for_job(shell, job);
    if (error == 0) break;
    co_await collect_signals(shell);
    if (!shell.pending_signals.empty()) co_return std::nullopt;
  }
  job.number = 0;
  co_return job_status(shell, job);
}

// wait -n
Task<int> await_any_job(Shell& shell) {
  for (;;) {
    co_await poll_jobs(shell);
    bool any = false;
    for (auto& job : shell.jobs) {
      if (job.number == 0 || job.inherited) continue;
      any = true;
      if (!job.ended()) continue;
      job.number = 0;
      co_return job_status(shell, job);
    }
    if (!any) co_return 127;
    co_await shell.process->wait_for_change();
    co_await collect_signals(shell);
    if (!shell.pending_signals.empty()) co_return 128 + shell.pending_signals[0];
  }
}

}  // namespace

int cd(Call& call) {
  call.read_options("LP");
  const auto operands = call.operands();
  if (operands.size() > 1) return call.fail("too many arguments");
  if (!operands.empty() && operands[0] != "-") return enter_folder(call, operands[0]);
  const std::string variable = operands.empty() ? "HOME" : "OLDPWD";
  const auto target = value_of(call.shell, {variable});
  if (!target) return call.fail(variable + " not set");
  const int status = enter_folder(call, *target);
  if (status == 0 && !operands.empty()) call.output = *target + "\n";
  return status;
}

int pushd(Call& call) {
  auto& shell = call.shell;
  auto& stack = shell.folder_stack;
  call.read_options("");
  const auto operands = call.operands();
  const bool pushes = call.words[0] == "pushd";
  if (operands.size() != (pushes ? 1 : 0) || (pushes && among(operands[0][0], "+-"))) {
    call.not_modelled("with these arguments");
  }
  if (pushes) {
    auto before = shell.folder;
    if (enter_folder(call, operands[0]) != 0) return 1;
    stack.insert(stack.begin(), std::move(before));
  } else if (call.words[0] == "popd") {
    if (stack.empty()) return call.fail("directory stack empty");
    if (enter_folder(call, stack[0]) != 0) return 1;
    stack.erase(stack.begin());
  }
  const auto home = text_of(shell, "HOME");
  const auto shortened = [&](const std::string& path) {
    return home.size() > 1 && (path + "/").starts_with(home + "/") ? "~" + path.substr(home.size())
                                                                   : path;
  };
  call.output = shortened(shell.folder);
  for (const auto& path : stack) call.output += " " + shortened(path);
  call.output += '\n';
  return 0;
}

int umask(Call& call) {
  call.read_options("");
  if (call.operands().empty()) {
    call.output = fmt::format("{:04o}\n", call.shell.process->umask());
    return 0;
  }
  const auto& mask = call.words[call.next];
  if (!is_number(mask) || mask.size() > 4) call.not_modelled(mask);
  if (mask.find_first_of("89") != mask.npos) return call.fail(mask + ": octal number out of range");
  call.shell.process->set_umask(std::stoi(mask, nullptr, 8) & 0777);
  return 0;
}

// Limits are remembered and not enforced, so one on the size of files or on time is not modelled.
int ulimit(Call& call) {
  call.read_options("SHcdlmnsuv");
  for (const char either : {'S', 'H'}) call.options.erase(either);
  if (call.options.size() != 1 || call.operands().size() > 1) call.not_modelled("in this form");
  const char resource = call.options.begin()->first;
  const auto* default_limit = resource == 'n' ? "1048576" : resource == 's' ? "8192" : "unlimited";
  auto& limit = call.shell.resource_limits.try_emplace(resource, default_limit).first->second;
  if (call.operands().empty()) call.output = limit + "\n";
  for (const auto& value : call.operands()) {
    if (!is_number(value) && value != "unlimited") return call.fail(value + ": invalid number");
    limit = value;
  }
  return 0;
}

int trap(Call& call) {
  auto& shell = call.shell;
  call.read_options("p");
  auto names = call.operands();
  if (names.empty() || call.has('p')) return print_traps(call);
  std::string action = "-";
  if (names.size() > 1 && !is_number(names[0])) {
    action = names[0];
    names.erase(names.begin());
  }
  int status = 0;
  for (const auto& name : names) {
    const auto number = parse_trap(call, name);
    if (!number) status = 1;
    if (!number || number == SIGKILL || number == SIGSTOP) continue;
    if (*number != exit_trap && *number != error_trap) {
      // A signal that was ignored when the shell started stays so.
      if (shell.process->on_signal(*number) == OnSignal::ignore && !shell.traps.contains(*number) &&
          shell.subshells == 0) {
        continue;
      }
      shell.process->set_on_signal(*number, OnSignal::take_default);
    }
    shell.traps.erase(*number);
    if (action != "-") shell.traps[*number] = action;
  }
  watch_signals(shell);
  return status;
}

int disown(Call& call) {
  auto& shell = call.shell;
  call.read_options("ah");
  auto names = call.operands();
  if (call.has('a') && !call.has('h')) shell.jobs.clear();
  if (names.empty() && !call.has('a')) names.emplace_back("%%");
  int status = 0;
  for (const auto& name : names) {
    const auto* job = find_job(shell, name);
    if (job == nullptr) status = call.fail((name == "%%" ? "current" : name) + ": no such job");
    if (job != nullptr && !call.has('h')) {
      shell.jobs.erase(shell.jobs.begin() + (job - shell.jobs.data()));
    }
  }
  return status;
}

Task<int> jobs(Call& call) {
  call.read_options("pr");
  if (!call.operands().empty()) call.not_modelled("with names of jobs");
  co_await poll_jobs(call.shell);
  for (const auto& job : call.shell.jobs) {
    if (job.number == 0 || (job.ended() && (call.has('r') || !call.shell.interactive))) continue;
    call.output += call.has('p') ? fmt::format("{}\n", job.pids[0]) : describe_job(call.shell, job);
  }
  for (auto& job : call.shell.jobs) {
    if (job.ended() && call.options.empty() && call.shell.interactive) job.number = 0;
  }
  co_return 0;
}

Task<int> wait(Call& call) {
  auto& shell = call.shell;
  call.read_options("nf");
  const auto names = call.operands();
  if (call.has('n') && !names.empty()) call.not_modelled("-n with names of jobs");
  if (call.has('n')) co_return co_await await_any_job(shell);
  std::optional<int> status = 0;
  for (std::size_t i = 0; names.empty() && status && i < shell.jobs.size(); ++i) {
    auto& job = shell.jobs[i];
    if (job.inherited || (job.number == 0 && job.pids[0] != shell.last_job)) continue;
    status = co_await await_job(shell, job);
  }
  if (names.empty() && status) {
    std::erase_if(shell.jobs, [](const Job& job) { return job.ended(); });
    co_return 0;
  }
  for (std::size_t i = 0; status && i < names.size(); ++i) {
    const auto& name = names[i];
    if (auto* job = find_job(shell, name); job != nullptr && !job->inherited) {
      status = co_await await_job(shell, *job);
    } else if (is_number(name)) {
      status = call.fail("pid " + name + " is not a child of this shell", 127);
    } else if (name.starts_with('%')) {
      status = call.fail(name + ": no such job", 127);
    } else {
      status = call.fail("`" + name + "': not a pid or valid job spec");
    }
  }
  co_return status ? *status : 128 + shell.pending_signals[0];
}

}  // namespace misfire::guest::shell
