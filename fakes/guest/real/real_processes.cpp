#include "fakes/guest/real/real_processes.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/real/programs.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

// The real process ends later, and its row with it.
Task<int> run_then_release(Process& process, Program program, std::function<void(int)> release) {
  int code = 0;
  try {
    code = co_await program(process);
  } catch (const ProcessEnded& ended) {
    code = ended.code;
  }
  auto& state = process.state();
  for (const auto& [number, file] : state.descriptors) {
    while (RealStreams::has_unsent_output(file)) {
      file->wait_list().add(state);
      co_await state.kernel.pause(state);
    }
  }
  state.descriptors.clear();
  release(code);
  for (;;) co_await state.kernel.pause(state);
}

Task<int> exit_after(Process& process, Duration delay, int code) {
  process.state().ends_at = process.now() + delay;
  co_await process.sleep(delay);
  co_return code;
}

bool is_a_crash(int signal) {
  return std::ranges::count(std::array{SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL}, signal) > 0;
}

bool lists_processes(const std::string& program) {
  return std::ranges::count(split("ps pgrep pidof top", ' '), program) > 0;
}

}  // namespace

RealProcesses::RealProcesses(Kernel& kernel, RealStreams& streams, DescribeCommand describe,
                             std::function<void()> wake)
    : kernel_(kernel), streams_(streams), describe_(std::move(describe)), wake_(std::move(wake)) {}

void RealProcesses::use(Jail& jail, FileMirror& mirror) {
  jail_ = &jail;
  mirror_ = &mirror;
}

const RealProcesses::MemberPtr& RealProcesses::member(int pid) {
  auto& known = members_[pid];
  if (!known) known = std::make_shared<Member>(Member{pid});
  return known;
}

void RealProcesses::later(const Moment& moment, std::function<void()> event) {
  events_.emplace_back(moment, std::move(event));
}

void RealProcesses::tie(const MemberPtr& member, ProcessStatePtr row) {
  member->row = std::move(row);
  member->row->pass_signal = [this, weak = std::weak_ptr(member)](int signal, Cause cause) {
    const auto target = weak.lock();
    // The real kernel has sent that one.
    if (!target || signal == SIGCHLD) return;
    if (target->signalled_by != Cause::fault) target->signalled_by = cause;
    jail_->signal(target->pid, signal);
    wake_();
  };
}

void RealProcesses::start(ProcessState& first) {
  auto& tree = kernel_.tree();
  accounts_ = read_accounts(tree);
  const auto assumed = first.caller.user;
  const auto& user = first.caller.user = as_listed_in(accounts_, assumed);
  if (first.environment["HOME"] == assumed.home) first.environment["HOME"] = user.home;
  const auto& argv = first.row.arguments;
  JailCommand command{
      .program = in_place_of_sudo(accounts_, argv)
                     .value_or(JailProgram{
                         *find_executable(tree, first.caller, first.environment, argv[0]), argv,
                         JailUser{user.uid, user.gid}}),
      .folder = first.caller.folder,
      .wanted_pid = first.row.pid};
  for (const auto& [name, value] : first.environment)
    command.environment.push_back(concat({name, "=", value}));
  streams_.connect(first, command);
  first.descriptors.clear();
  if (tree.next_growth()) first.line->is_final = false;
  const auto leader = starting_.emplace_back(std::make_shared<Member>(
      Member{.line = first.line, .execution = first.caller.execution, .leads_its_line = true}));
  tie(leader, first.shared_from_this());
  command.on_start = [this, leader](int pid) {
    members_[leader->pid = pid] = leader;
    std::erase(starting_, leader);
  };
  jail_->start(std::move(command));
}

void RealProcesses::start_stand_in_for_init() {
  JailCommand command{{stand_in_path, {"init"}}};
  if (const auto played = kernel_.processes().find(1); played != kernel_.processes().end()) {
    command.program.argv = played->second->row.arguments;
    // A command writes to the container's log through /proc/1/fd/1.
    ProcessState outputs(kernel_);
    if (!played->second->terminal) outputs.descriptors = played->second->descriptors;
    outputs.descriptors.erase(0);
    streams_.connect(outputs, command);
  }
  jail_->start(std::move(command));
}

void RealProcesses::on_birth(const Moment& moment, int parent, int child) {
  const auto& its = member(parent);
  const auto& born = members_[child] =
      std::make_shared<Member>(Member{child, its->line, its->execution, its->program});
  later(moment, [this, its, born] {
    if (!its->row) return;
    auto& row = kernel_.fork(*its->row, {}, born->pid);
    row.descriptors.clear();
    tie(born, row.shared_from_this());
  });
}

JailWatcher::ExecChoice RealProcesses::before_exec(int pid, const Words& argv) {
  auto& caller = *member(pid);
  caller.to_play = {};
  if (argv.empty()) return {};
  auto played = played_for(kernel_, argv);
  if (!played) return {0, in_place_of_sudo(accounts_, argv)};
  if (played->error != 0) return {played->error};
  caller.ignores_term = played->script && played->script->ignores_term;
  caller.to_play = played->script ? player_of(std::move(*played->script)) : played->program;
  return {0, JailProgram{stand_in_path, argv}};
}

void RealProcesses::on_exec(const Moment& moment, int pid, Words argv, std::string folder) {
  const auto& caller = member(pid);
  if (!caller->line || argv.empty()) return;
  std::shared_ptr<MeasuredProgram> begun;
  if (!caller->program && !caller->to_play) {
    auto [kind, start] = describe_(argv);
    if (lists_processes(start.executable)) caller->line->is_final = false;
    caller->leads_its_program = kind == RealCommand::Kind::program;
    if (caller->leads_its_program)
      begun = caller->program = std::make_shared<MeasuredProgram>(std::move(start));
  }
  later(moment, [caller, begun, argv = std::move(argv), folder = std::move(folder)] {
    if (!caller->row) return;
    caller->row->row.arguments = argv;
    if (folder.starts_with('/')) caller->row->caller.folder = folder;
    if (begun) begun->id = record_program(*caller->row, begun->start);
  });
}

JailWatcher::ExitChoice RealProcesses::before_exit(const Moment& moment, int pid, int code) {
  const auto& exiting = member(pid);
  if (!exiting->line) return {.waits = pid == 1};
  auto& line = *exiting->line;
  if (exiting->to_play) {
    later(moment, [this, exiting] { play(exiting); });
    return {0, true, exiting->ignores_term || (line.slowdown && line.slowdown->ignores_term)};
  }
  if (exiting->leads_its_program && line.fails_with) {
    const auto& program = *exiting->program;
    const bool is_repeatable =
        program.is_measured() || (!program.start.side_effects && !program.start.rule.empty());
    if (line.fails_with->of_a_repeatable ? is_repeatable : program.may_have_side_effects())
      code = std::exchange(line.fails_with, std::nullopt)->exit_code;
  }
  if (!line.slowdown || !(exiting->leads_its_program || exiting->leads_its_line)) return {code};
  const auto slowdown = *std::exchange(line.slowdown, std::nullopt);
  later(moment, [this, exiting, slowdown, code] {
    run_while_it_waits(exiting, [=](Process& self) { return exit_after(self, slowdown.by, code); });
  });
  return {code, true, slowdown.ignores_term};
}

void RealProcesses::run_while_it_waits(const MemberPtr& member, Program program) {
  if (!member->row || member->row->exit) return;
  member->row->next_program = [this, pid = member->pid,
                               program = std::move(program)](Process& self) {
    return run_then_release(self, program, [this, pid](int code) {
      jail_->release(pid, code);
      wake_();
    });
  };
  kernel_.wake(*member->row);
}

void RealProcesses::play(const MemberPtr& member) {
  if (!member->row || member->row->exit || !members_.contains(member->pid)) return;
  auto& row = *member->row;
  row.environment.clear();
  for (const auto& entry : jail_->environment_of(member->pid))
    row.environment[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  for (const int number : {0, 1, 2}) {
    if (auto stream = jail_->borrow(member->pid, number))
      row.descriptors[number] = streams_.as_file(std::move(stream));
  }
  run_while_it_waits(member, member->to_play);
}

void RealProcesses::on_end(const Moment& moment, int pid, int status) {
  const auto ended = members_.extract(pid);
  if (!ended) return;
  later(moment, [this, member = ended.mapped(), status] {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end(*member, signal == 0 ? WEXITSTATUS(status) : 128 + signal, signal);
  });
}

void RealProcesses::end(Member& member, int code, int signal) {
  const auto cause = signal != 0 && !is_a_crash(signal)
                         ? member.signalled_by.value_or(Cause::client)
                     : member.signalled_by == Cause::fault ? Cause::fault
                                                           : Cause::itself;
  if (member.leads_its_program && member.program->id)
    kernel_.world().record().program_ended(*member.program->id, code, cause);
  if (!member.row) return;
  member.row->pass_signal = {};
  const bool had_ended = member.row->exit.has_value();
  kernel_.end(*member.row, code, signal, cause);
  // Its pid may be another's by now.
  const auto listed = kernel_.processes().find(member.row->row.pid);
  if (listed != kernel_.processes().end() && (!had_ended || listed->second == member.row))
    kernel_.reap(listed->first);
}

void RealProcesses::end_all() {
  events_.clear();
  more_written_.clear();
  writers_.clear();
  auto all = std::exchange(starting_, {});
  for (const auto& [pid, member] : std::exchange(members_, {})) all.push_back(member);
  for (const auto& member : all) {
    if (member->row) member->row->pass_signal = {};
  }
  for (const auto& member : all) end(*member, 128 + SIGKILL, SIGKILL);
}

void RealProcesses::on_change(const Moment& moment, int pid, const std::string& path, Change how) {
  const auto& author = *member(pid);
  if (author.program) author.program->note_attempt_on(path);
  later(moment, [this, path, writer = Writer{author.execution, author.program, how}] {
    if (writer.how != Change::other) writers_.insert_or_assign(path, writer);
    take_change(path, writer, /*goes_on=*/false);
  });
}

void RealProcesses::on_more_written(const std::string& path) {
  more_written_.push_back(path);
}

void RealProcesses::on_connect(int pid, bool to_the_outside) {
  const auto& program = member(pid)->program;
  if (!program) return;
  program->note_connection(to_the_outside);
  active_.insert(program);
}

// As with a service, a program is judged by its starts, and a utility by the files that it changes.
void RealProcesses::take_change(const std::string& path, const Writer& writer, bool goes_on) {
  const Caller author{.execution = writer.execution, .is_recorded = !writer.program};
  const auto differences = mirror_->pull(path, writer.how, goes_on, author);
  if (!writer.program) return;
  for (const auto& difference : differences) writer.program->note(difference);
  active_.insert(writer.program);
}

void RealProcesses::take_events() {
  const bool has_events = !events_.empty();
  mirror_->begin_pulls();
  std::ranges::stable_sort(
      events_, {}, [](const auto& event) -> auto& { return event.first; });
  for (const auto& [moment, event] : std::exchange(events_, {})) event();
  for (const auto& path : std::exchange(more_written_, {})) {
    if (const auto writer = writers_.find(path); writer != writers_.end())
      take_change(path, writer->second, /*goes_on=*/true);
  }
  for (const auto& program : std::exchange(active_, {}))
    program->record_effects(kernel_.world().record());
  if (has_events) update_rows();
}

void RealProcesses::update_rows() {
  if (std::ranges::none_of(members_,
                           [](const auto& entry) { return entry.second->row != nullptr; }))
    return;
  const auto as_row = [&](int pid) {
    const auto leader = members_.find(pid);
    return leader != members_.end() && leader->second->row ? leader->second->row->row.pid : pid;
  };
  for (const auto& [pid, real] : jail_->members()) {
    const auto& process = member(pid)->row;
    if (!process) continue;
    process->row.group = as_row(real.group);
    process->row.session = as_row(real.session);
    if (process->caller.user.uid != real.user.uid)
      process->caller.user = assume_user(std::to_string(real.user.uid));
  }
}

}  // namespace misfire::guest
