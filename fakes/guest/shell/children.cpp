#include "fakes/guest/shell/children.hpp"

#include <fmt/format.h>

#include "fakes/guest/shell/expansion.hpp"
#include "fakes/guest/shell/interpreter.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

constexpr std::size_t jobs_remembered = 1024;

Task<int> run_copy(Shell& shell, Process& process, const std::function<Task<>(Shell&)>& body) {
  shell.process = &process;
  ++shell.subshells;
  shell.interactive = false;
  shell.options.turn_off("monitor");
  shell.pending_signals.clear();
  shell.random_state.reset();
  std::erase_if(shell.traps, [&](const auto& trap) {
    return !trap.second.empty() && !(trap.first == error_trap && shell.on("errtrace"));
  });
  for (int signal = 1; signal < SIGSYS; ++signal) {
    if (process.on_signal(signal) == OnSignal::handle) {
      process.set_on_signal(signal, OnSignal::take_default);
    }
  }
  // `jobs | wc -l` sees them, though they are not this shell's to wait for.
  for (auto& job : shell.jobs) job.inherited = true;
  co_await body(shell);
  co_return co_await finish(shell);
}

Task<> execute_forked(Shell& shell, const Node& node) {
  shell.forked = true;
  if (node.kind != Node::Kind::simple) shell.loops = 0;
  co_await execute(shell, node, Tail::whole);
  // Bash 5.2 forgets an EXIT trap that was set in any other kind of job or stage.
  if (node.kind != Node::Kind::simple && node.kind != Node::Kind::group &&
      node.kind != Node::Kind::subshell) {
    shell.traps.erase(exit_trap);
  }
}

Process& fork_node(Shell& shell, const Node& node, bool piped = false) {
  return fork_shell(shell, [tree = node.shared_from_this(), piped](Shell& child) {
    child.input_redirected |= piped;
    return execute_forked(child, *tree);
  });
}

std::vector<Process*> start_stages(Shell& shell, const Node& node) {
  if (node.kind != Node::Kind::pipeline) return {&fork_node(shell, node)};
  std::vector<Process*> stages;
  for (const auto& stage : node.children) {
    auto& child = fork_node(shell, *stage, !stages.empty());
    if (!stages.empty()) {
      auto [reader, writer] = shell.process->pipe();
      stages.back()->set_descriptor(1, std::move(writer));
      child.set_descriptor(0, std::move(reader));
    }
    stages.push_back(&child);
  }
  return stages;
}

std::string_view signal_description(int signal) {
  static const std::map<int, std::string_view> descriptions{{SIGHUP, "Hangup"},
                                                            {SIGINT, "Interrupt"},
                                                            {SIGQUIT, "Quit"},
                                                            {SIGABRT, "Aborted"},
                                                            {SIGKILL, "Killed"},
                                                            {SIGUSR1, "User defined signal 1"},
                                                            {SIGSEGV, "Segmentation fault"},
                                                            {SIGUSR2, "User defined signal 2"},
                                                            {SIGPIPE, "Broken pipe"},
                                                            {SIGALRM, "Alarm clock"}};
  const auto found = descriptions.find(signal);
  return found == descriptions.end() ? "Terminated" : found->second;
}

int combined_status(const Shell& shell, const std::vector<int>& statuses) {
  const auto failed = std::find_if(statuses.rbegin(), statuses.rend(), std::identity{});
  return shell.on("pipefail") && failed != statuses.rend() ? *failed : statuses.back();
}

// $(< file)
Task<> copy_file(Shell& shell, Tree node) {
  auto reading = std::make_shared<Node>(*node);
  reading->words.push_back(Parser("exec").word());
  co_await execute(shell, *reading);
  if (shell.status != 0) co_return;
  const auto text = co_await shell.process->read_all(shell.process->descriptor(0));
  co_await shell.process->print(*text);
}

Task<> execute_substitution(Shell& shell, const Part& part) {
  if (!shell.on("posix") && !shell.on("inherit_errexit")) shell.options.turn_off("errexit");
  ++shell.trace_level;
  shell.forked = false;
  shell.fatal_status = 1;
  const Tree& node = part.commands;
  if (!node) return execute_text(shell, part.text, "command substitution", shell.line);
  if (node->kind == Node::Kind::simple && node->words.empty() && node->assignments.empty() &&
      node->redirections.size() == 1 && node->redirections[0].operation == "<") {
    return copy_file(shell, node);
  }
  return execute(shell, *node, Tail::of_subshell);
}

Process& fork_substitution(Shell& shell, const Part& part) {
  return fork_shell(shell, [part](Shell& child) { return execute_substitution(child, part); });
}

}  // namespace

Process& fork_shell(Shell& shell, std::function<Task<>(Shell&)> body) {
  charge(shell, shell.positional.size() + shell.functions.size() + shell.variables.size(), 128);
  count_memory(shell);
  shell.process->count_work(shell.held.bytes() / 16);
  // The child has none of the parent's commands in hand.
  const Override<Holding> in_hand(shell.in_hand, Holding(shell.process->memory()));
  return shell.process->fork([copy = shell, body = std::move(body)](Process& child) mutable {
    return run_copy(copy, child, body);
  });
}

Task<int> wait_in_foreground(Shell& shell, int pid, std::string description) {
  auto exit = co_await shell.process->wait(pid);
  while (exit.error() == EINTR) {
    co_await collect_signals(shell);
    exit = co_await shell.process->wait(pid);
  }
  if (!shell.jobs.empty()) co_await poll_jobs(shell);
  const int signal = exit->signal;
  if (signal != 0 && signal != SIGINT && signal != SIGPIPE && !description.empty()) {
    auto notice = fmt::format("{}\n", signal_description(signal));
    if (signal != SIGTERM && !shell.interactive) {
      notice = fmt::format("{}{:5} {:24}{}\n", message_prefix(shell), pid,
                           signal_description(signal), description);
    }
    co_await shell.process->print_error(notice);
  }
  co_return exit->code;
}

Task<> execute_subshell(Shell& shell, const Node& node) {
  const int pid = fork_node(shell, node).pid();
  shell.status = co_await wait_in_foreground(shell, pid, "( ... )");
}

Task<> execute_pipeline(Shell& shell, const Node& node) {
  std::vector<int> pids;
  for (const auto* stage : start_stages(shell, node)) pids.push_back(stage->pid());
  std::vector<int> statuses;
  for (const int pid : pids) {
    const std::string description = pid == pids.back() ? "| ..." : "";
    const int status = co_await wait_in_foreground(shell, pid, description);
    statuses.push_back(status);
  }
  shell.status = combined_status(shell, statuses);
  shell.pipe_status = std::move(statuses);
}

Task<> start_job(Shell& shell, const Node& node) {
  co_await poll_jobs(shell);
  Job job{.number = 1, .text = node.text};
  for (const auto& other : shell.jobs) {
    if (!other.inherited) job.number = std::max(job.number, other.number + 1);
  }
  const auto stages = start_stages(shell, *node.children[0]);
  for (auto* stage : stages) {
    job.pids.push_back(stage->pid());
    if (shell.on("monitor")) {
      stage->set_group(job.pids[0]);
    } else {
      for (const int signal : {SIGINT, SIGQUIT}) stage->set_on_signal(signal, OnSignal::ignore);
    }
  }
  if (!shell.on("monitor") && !shell.input_redirected) {
    stages[0]->set_descriptor(0, *shell.process->open("/dev/null", OpenMode::read));
  }
  shell.last_job = job.pids.back();
  shell.status = 0;
  const auto notice = fmt::format("[{}] {}\n", job.number, shell.last_job);
  shell.jobs.push_back(std::move(job));
  if (shell.interactive) co_await shell.process->print_error(notice);
}

Task<std::string> substitute_command(Shell& shell, const Part& part) {
  auto pipe = shell.process->pipe();
  auto& child = fork_substitution(shell, part);
  child.set_descriptor(1, std::exchange(pipe.writer, nullptr));
  const int pid = child.pid();
  std::string text;
  for (;;) {
    const auto more = co_await shell.process->read(pipe.reader);
    if (more.error() == EINTR) {
      co_await collect_signals(shell);
    } else if (more->empty()) {
      break;
    }
    text += *more;
    limit_string(shell, text.size());
    take_in_hand(shell, more->size());
  }
  shell.status = co_await wait_in_foreground(shell, pid, "");
  shell.substitution_status = shell.status;
  if (std::erase(text, '\0') > 0) {
    co_await report_error(shell, "warning: command substitution: ignored null byte in input");
  }
  text.erase(text.find_last_not_of('\n') + 1);
  co_return text;
}

std::string substitute_process(Shell& shell, const Part& part) {
  auto [reader, writer] = shell.process->pipe();
  const bool output = part.kind == Part::Kind::process_output;
  auto& child = fork_substitution(shell, part);
  child.set_descriptor(output ? 1 : 0, output ? writer : reader);
  int number = 63;
  while (shell.process->descriptor(number)) {
    if (--number < 10) shell.process->over_limit("more than 54 process substitutions at once");
  }
  shell.process->set_descriptor(number, output ? reader : writer);
  shell.substituted_descriptors.push_back(number);
  shell.last_job = child.pid();
  shell.jobs.push_back({.pids = {child.pid()}});
  return "/dev/fd/" + std::to_string(number);
}

Task<Errno> wait_for_job(Shell& shell, Job& job, Deadline deadline) {
  while (!job.ended()) {
    const auto exit = co_await shell.process->wait(job.pids[job.exits.size()], deadline);
    if (!exit) co_return exit.error();
    job.exits.push_back(*exit);
  }
  co_return 0;
}

Task<> poll_jobs(Shell& shell) {
  const Deadline now = shell.process->now();
  shell.process->step(shell.jobs.size() / 64);
  for (auto& job : shell.jobs) {
    if (!job.inherited && !job.ended()) co_await wait_for_job(shell, job, now);
  }
  if (shell.jobs.size() > jobs_remembered && shell.jobs[0].ended()) {
    shell.jobs.erase(shell.jobs.begin());
  }
}

int job_status(const Shell& shell, const Job& job) {
  std::vector<int> statuses(job.exits.size());
  std::transform(job.exits.begin(), job.exits.end(), statuses.begin(), std::mem_fn(&Exit::code));
  return combined_status(shell, statuses);
}

Job* find_job(Shell& shell, std::string_view name) {
  const bool by_pid = !name.starts_with('%');
  if (!by_pid) name.remove_prefix(1);
  const auto number = parse_integer(name);
  int newer = 0;
  for (auto job = shell.jobs.rbegin(); job != shell.jobs.rend(); ++job) {
    if (by_pid) {
      if (std::find(job->pids.begin(), job->pids.end(), number) != job->pids.end()) return &*job;
    } else if (job->number != 0) {
      if (among(name, {"", "%", "+"}) || (name == "-" && newer == 1) ||
          (number ? number == job->number : job->text.starts_with(name))) {
        return &*job;
      }
      ++newer;
    }
  }
  return nullptr;
}

std::string describe_job(const Shell& shell, const Job& job) {
  const auto newer = std::count_if(shell.jobs.begin(), shell.jobs.end(),
                                   [&](const Job& other) { return other.number > job.number; });
  std::string state = "Running";
  if (job.ended()) {
    const auto& exit = job.exits.back();
    state = exit.code == 0 ? "Done" : "Exit " + std::to_string(exit.code);
    if (exit.signal != 0) state = signal_description(exit.signal);
  }
  return fmt::format("[{}]{}  {:24}{}{}\n", job.number, newer > 1 ? ' ' : "+-"[newer], state,
                     job.text, job.ended() ? "" : " &");
}

}  // namespace misfire::guest::shell
