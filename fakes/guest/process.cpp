#include "fakes/guest/process.hpp"

#include <fmt/format.h>

#include <utility>

#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/outlet.hpp"

namespace misfire {
namespace {

guest::Task<int> enter_and_run(guest::Process& process, const std::string& folder) {
  if (const auto error = process.change_folder(folder)) {
    const auto error_message = fmt::format("chdir {}: {}\n", folder, guest::error_text(error));
    co_await process.print_error(error_message);
    co_return 126;
  }
  co_return co_await guest::exec_or_report_error(process);
}

guest::FirstProcess first_process_for(guest::Kernel& kernel, LaunchSpec& launch) {
  guest::FirstProcess first{.arguments = std::move(launch.argv),
                            .caller = {guest::assume_user(launch.user)},
                            .environment = std::move(launch.environment),
                            .is_init = launch.is_init};
  if (launch.script) {
    first.program = guest::player_of(std::move(*launch.script));
  } else if (!launch.folder.empty()) {
    first.program = [folder = launch.folder](guest::Process& process) {
      return enter_and_run(process, folder);
    };
  }
  if (const auto* image = kernel.tree().real_image()) {
    LaunchSpec defaults;
    defaults.add_variables(image->environment);
    first.environment.merge(defaults.environment);
  }
  first.environment.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  first.environment.emplace("HOME", first.caller.user.home);
  first.environment.emplace("HOSTNAME", kernel.tree().disk().host_name);
  if (launch.tty) first.environment.emplace("TERM", "xterm");
  return first;
}

}  // namespace

ProcessPtr Process::start(const Guest& guest, const ProcessOrigin& origin, LaunchSpec launch) {
  auto& kernel = guest.kernel();
  auto& world = kernel.world();
  auto process = std::make_shared<Process>(world, launch.text());
  auto first = first_process_for(kernel, launch);
  if (origin.recorded || origin.caller != nullptr) process->pid_ = world.next_pid();
  if (origin.recorded) {
    first.caller.execution = process->execution_ = world.record().command_started(
        guest.id(), process->command_, process->pid_, origin.restart_of);
  }
  if (origin.caller != nullptr) {
    first.caller.execution = origin.caller->state().caller.execution;
    first.line = origin.caller->state().line;
    process->is_part_of_another_ = true;
  } else {
    first.line = std::make_shared<guest::Line>(guest::Line{origin.slowdown, origin.fails_with});
  }
  first.pid = launch.is_init ? 1 : process->pid_ == 1 ? kernel.spare_pid() : process->pid_;
  first.on_start = [self = process] { self->begin(); };
  first.on_exit = [self = process](const guest::Exit& exit, Cause cause) {
    self->first_process_ended(exit, cause);
  };
  if (origin.filter) {
    process->filter_ =
        origin.filter([self = process.get()](const CommandEvent& event) { self->take(event); });
  }
  process->kernel_ = kernel.weak_from_this();
  process->line_ = first.line;
  process->connect_streams(first, launch);
  process->first_ = kernel.launch(std::move(first));
  return process;
}

Process::Process(WorldView& world, std::string command)
    : world_(world), command_(std::move(command)), started_(world.now()) {}

void Process::connect_streams(guest::FirstProcess& first, const LaunchSpec& launch) {
  const auto sink = [weak = weak_from_this()](Channel channel) {
    return [weak, channel](std::string_view bytes) {
      // A protocol makes several copies of each piece that it encodes.
      constexpr std::size_t largest_piece = std::size_t{1} << 20;
      const auto self = weak.lock();
      for (std::size_t at = 0; self && at < bytes.size(); at += largest_piece)
        self->emit(channel, bytes.substr(at, largest_piece));
    };
  };
  if (launch.tty) {
    const auto interrupt = [this](int group, int signal) {
      signal_group(group, signal, Cause::client);
    };
    first.terminal = terminal_ = std::make_shared<guest::Terminal>(
        guest::Terminal::Wiring{sink(Channel::out), sink(Channel::out), interrupt});
    first.descriptors = {{0, terminal_}, {1, terminal_}, {2, terminal_}};
    return;
  }
  auto input = launch.has_input ? guest::make_input_pipe(world_.memory())
                                : guest::Pipe{guest::make_empty_device(), {}};
  input_ = std::move(input.writer);
  first.descriptors[0] = std::move(input.reader);
  for (const int descriptor : {1, 2}) {
    const auto outlet =
        std::make_shared<Outlet>(sink(Channel{descriptor}), [weak = weak_from_this()] {
          if (const auto self = weak.lock()) self->note_closed_outlet();
        });
    outlets_.at(descriptor - 1) = outlet;
    first.descriptors[descriptor] = outlet;
  }
}

bool Process::has_open_output() const {
  return !outlets_[0].expired() || !outlets_[1].expired();
}

void Process::watch_after_exit(std::function<void(Channel, std::string_view)> on_output,
                               std::function<void()> on_close) {
  after_exit_ = {std::move(on_output), std::move(on_close)};
}

void Process::note_closed_outlet() {
  // With no kernel, the world is ending.
  if (!after_exit_.on_exit || has_open_output() || kernel_.expired()) return;
  world_.scheduler().soon(
      [self = shared_from_this(), last = std::exchange(after_exit_, {})] { last.on_exit(); });
}

void Process::hang_up(Cause cause) {
  const auto kernel = kernel_.lock();
  if (!kernel) return;
  for (const auto& weak : outlets_) {
    if (const auto outlet = weak.lock()) outlet->close_reader();
  }
  close_stdin();
  if (!terminal_) return;
  kernel->signal_each([&](const guest::ProcessState& other) { return other.row.session == pid_; },
                      SIGHUP, cause);
}

std::optional<Duration> Process::due_to_end() const {
  const auto first = first_.lock();
  if (!first) return ended_;
  if (first->ends_at) return *first->ends_at - run_epoch;
  if (first->alarm) return first->alarm->first;
  // A process with a pending signal is about to act on it, most often by exiting.
  return first->pending_signals.empty() ? std::nullopt : std::optional(world_.now());
}

bool Process::is_final() const {
  return !running() && line_->is_final;
}

std::optional<std::string> Process::upcoming_output() const {
  const auto player = line_->player.lock();
  if (!player || player->script == nullptr) return std::nullopt;
  // What goes to a pipe or a file never comes here, unless it is passed on from another guest.
  const auto output = player->process.descriptor(1);
  const bool is_here = &player->kernel == kernel_.lock().get();
  if (is_here && output != outlets_[0].lock() && output != terminal_) return std::nullopt;
  std::string all;
  const auto& pieces = player->script->output;
  for (auto i = player->pieces_played; i < pieces.size(); ++i) all += pieces[i].bytes;
  return terminal_ ? guest::on_terminal(all) : all;
}

std::string Process::text(Channel channel) const {
  std::size_t size = 0;
  for (const auto& piece : output_) size += piece.channel == channel ? piece.bytes.size() : 0;
  std::string all;
  all.reserve(size);
  for (const auto& piece : output_) {
    if (piece.channel == channel) all += piece.bytes;
  }
  return all;
}

void Process::watch(Watcher watcher) {
  if (running() && begun_ && watcher.on_start) watcher.on_start();
  if (running()) watchers_.push_back(std::move(watcher));
}

void Process::begin() {
  if (std::exchange(begun_, true)) return;
  for (std::size_t i = 0, count = watchers_.size(); i < count && running(); ++i) {
    if (const auto on_start = std::exchange(watchers_[i].on_start, {})) on_start();
  }
  if (filter_) filter_({CommandEvent::Kind::started, upcoming_output()});
}

void Process::emit(Channel channel, std::string_view bytes) {
  begin();
  if (after_exit_.on_output) return print(channel, bytes);
  const CommandEvent event{CommandEvent::Kind::output, bytes, channel};
  filter_ ? filter_(event) : take(event);
}

void Process::take(const CommandEvent& event) {
  if (!running() || lost_) return;
  if (event.kind == CommandEvent::Kind::output && !event.bytes->empty()) {
    print(event.channel, *event.bytes);
  }
  if (event.kind != CommandEvent::Kind::lost) return;
  lost_ = true;
  signal(Signal::kill, Cause::fault, Reach::group);
}

void Process::print(Channel channel, std::string_view bytes) {
  // Past a limit, the writer is ended as soon as its write returns.
  if (!is_part_of_another_) line_->printed += bytes.size();
  if (line_->printed > guest::file_size_limit) return;
  if (world_.is_full())
    return world_.record().mark_inconclusive("over_limit", world_.limit_passed());
  world_.record().count_data(bytes.size());
  world_.memory().keep(2 * sizeof(Output));
  output_.push_back({channel, std::string(bytes), world_.now() - started_});
  if (execution_ && channel == Channel::out) world_.record().command_printed(*execution_, bytes);
  if (execution_ && channel == Channel::err)
    world_.record().command_wrote_errors(*execution_, bytes);
  if (const auto on_output = after_exit_.on_output) on_output(channel, bytes);
  // A watcher may add watchers, or end the process.
  for (std::size_t i = 0, count = watchers_.size(); i < count && running(); ++i) {
    if (const auto on_output = watchers_[i].on_output) on_output(channel, bytes);
  }
}

void Process::first_process_ended(const guest::Exit& exit, Cause cause) {
  begin();
  if (filter_ && exit.signal == 0) {
    filter_({.kind = CommandEvent::Kind::exit, .exit_code = exit.code});
  }
  ended_ = world_.now();
  exit_code_ = lost_ ? 128 + SIGKILL : exit.code;
  if (lost_ || exit.signal != 0) ended_by_ = lost_ ? Signal::kill : Signal{exit.signal};
  if (execution_)
    world_.record().command_ended(*execution_, exit_code_, lost_ ? Cause::fault : cause);
  input_.reset();
  for (const auto& watcher : std::exchange(watchers_, {})) {
    if (watcher.on_exit) watcher.on_exit();
  }
}

void Process::signal(Signal signal, Cause cause, Reach reach) {
  const auto first = first_.lock();
  if (!first || !running()) return;
  if (reach == Reach::group) return signal_group(first->row.pid, static_cast<int>(signal), cause);
  first->kernel.signal(*first, static_cast<int>(signal), cause);
}

bool Process::may_handle(Signal signal) const {
  const auto first = first_.lock();
  return first && (first->pass_signal ||
                   first->process.on_signal(static_cast<int>(signal)) == guest::OnSignal::handle);
}

void Process::signal_group(int group, int signal, Cause cause) {
  const auto kernel = kernel_.lock();
  if (!kernel) return;
  kernel->signal_each([&](const guest::ProcessState& other) { return other.row.group == group; },
                      signal, cause);
}

void Process::write_stdin(std::string_view bytes) {
  if (!running() || bytes.empty()) return;
  if (terminal_) return terminal_->type(bytes);
  // A command that has closed its input takes no more, and nobody is told.
  if (input_ && !input_->write(bytes, {})) input_.reset();
}

void Process::resize_terminal(int rows, int columns) {
  if (terminal_) terminal_->resize(rows, columns);
}

void Process::close_stdin() {
  input_.reset();
  if (terminal_) terminal_->end_input();
}

void Process::set_input_delayed(bool delayed) {
  line_->input_delayed = delayed;
  const auto kernel = kernel_.lock();
  if (!kernel || delayed) return;
  for (const auto& [pid, process] : kernel->processes()) {
    if (process->line == line_ && process->script != nullptr) kernel->wake(*process);
  }
}

void Process::report_exit() {
  if (execution_ && ended_) world_.record().exit_reported(*execution_);
}

}  // namespace misfire
