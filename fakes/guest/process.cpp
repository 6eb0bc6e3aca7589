#include "fakes/guest/process.hpp"

#include <utility>

namespace misfire {

ProcessPtr Process::start(WorldView& world, const Origin& origin, Script script) {
  auto process = std::make_shared<Process>(world, std::move(script));
  if (origin.guest) {
    const auto& played = process->script_;
    process->pid_ = world.next_pid();
    process->execution_ = world.record().command_started(*origin.guest, played.command,
                                                         process->pid_, origin.restart_of);
    if (!played.modelled) {
      process->program_ = world.record().program_started({.guest = *origin.guest,
                                                          .execution = *process->execution_,
                                                          .command = played.command,
                                                          .same_as = played.same_as,
                                                          .side_effects = played.side_effects,
                                                          .opaque = played.opaque});
    }
  }
  process->events_ = [self = process.get()](const CommandEvent& event) { self->take(event); };
  if (origin.filter) {
    process->events_ = origin.filter(std::move(process->events_));
    world.scheduler().soon([process] {
      process->events_({CommandEvent::Kind::started, process->upcoming_output()});
    });
  }
  process->schedule_next();
  return process;
}

Process::Process(WorldView& world, Script script)
    : world_(world), script_(std::move(script)), started_(world.now()) {}

std::optional<std::string> Process::upcoming_output() const {
  if (script_.copies_stdin) return std::nullopt;
  std::string all;
  for (auto i = played_; i < script_.output.size(); ++i) all += script_.output[i].bytes;
  return all;
}

void Process::take(const CommandEvent& event) {
  if (!running()) return;
  if (event.kind == CommandEvent::Kind::output && !event.bytes->empty())
    print(event.channel, *event.bytes);
  if (event.kind == CommandEvent::Kind::exit) exit(event.exit_code, Cause::itself);
  if (event.kind == CommandEvent::Kind::lost) signal(Signal::kill, Cause::fault);
}

std::string Process::text(Channel channel) const {
  return Script{.output = output_}.text(channel);
}

void Process::watch(Watcher watcher) {
  if (running()) watchers_.push_back(std::move(watcher));
}

void Process::schedule_next() {
  const auto due = played_ < script_.output.size() ? script_.output[played_].at : script_.takes;
  if (!due) return;
  next_ =
      world_.scheduler().at(started_ + *due, [self = shared_from_this()] { self->play_next(); });
}

// All that is due at one moment happens in one step: a command that has printed its last line and
// has no more to do is never seen still running.
void Process::play_next() {
  const auto elapsed = world_.now() - started_;
  while (running() && played_ < script_.output.size() && script_.output[played_].at <= elapsed) {
    const auto& piece = script_.output[played_++];
    events_({CommandEvent::Kind::output, piece.bytes, piece.channel});
  }
  if (!running()) return;
  if (played_ == script_.output.size() && script_.takes && *script_.takes <= elapsed) {
    return events_({.kind = CommandEvent::Kind::exit, .exit_code = script_.exit});
  }
  schedule_next();
}

void Process::print(Channel channel, std::string_view bytes) {
  world_.record().count_data(bytes.size());
  output_.push_back({channel, std::string(bytes), world_.now() - started_});
  if (execution_ && channel == Channel::out) world_.record().command_printed(*execution_, bytes);
  // A watcher may add watchers, or end the process.
  for (const auto& watcher : std::vector(watchers_)) {
    if (watcher.on_output && running()) watcher.on_output(channel, bytes);
  }
}

void Process::exit(int code, Cause cause) {
  const auto keep = shared_from_this();
  world_.scheduler().cancel(next_);
  ended_ = world_.now();
  exit_code_ = code;
  if (program_) world_.record().program_ended(*program_, code, cause);
  if (execution_) world_.record().command_ended(*execution_, code, cause);
  for (const auto& watcher : std::exchange(watchers_, {})) {
    if (watcher.on_exit) watcher.on_exit();
  }
}

void Process::signal(Signal signal, Cause cause) {
  if (!running() || (signal == Signal::term && script_.ignores_term)) return;
  ended_by_ = signal;
  exit(128 + static_cast<int>(signal), cause);
}

void Process::write_stdin(std::string_view bytes) {
  if (running() && script_.copies_stdin && !bytes.empty()) print(Channel::out, bytes);
}

void Process::close_stdin() {
  if (running() && script_.copies_stdin) exit(script_.exit, Cause::itself);
}

void Process::report_exit() {
  if (execution_ && ended_) world_.record().exit_reported(*execution_);
}

}  // namespace misfire
