#include "fakes/guest/process.hpp"

#include "harness/world/world.hpp"

namespace misfire {

ProcessPtr Process::start(World& world, std::string_view provider, Script script) {
  auto process = std::make_shared<Process>(world, std::move(script));
  if (!provider.empty()) {
    auto& executions = world.ledger().executions;
    process->pid_ = world.next_pid();
    process->execution_ = executions.size();
    auto& execution = executions.emplace_back();
    execution.started = world.stamp();
    execution.provider = provider;
    execution.command = process->script_.command;
    execution.same_as = process->script_.same_as;
    execution.pid = process->pid_;
    execution.side_effects = process->script_.side_effects;
  }
  process->schedule_next();
  return process;
}

Process::Process(World& world, Script script)
    : world_(world), script_(std::move(script)), started_(world.now()) {}

Execution* Process::record() {
  return execution_ ? &world_.ledger().executions[*execution_] : nullptr;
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
    print(piece.channel, piece.bytes);
  }
  if (!running()) return;
  if (played_ == script_.output.size() && script_.takes && *script_.takes <= elapsed) {
    return script_.killed ? signal(Signal::kill, Cause::fault) : exit(script_.exit, Cause::itself);
  }
  schedule_next();
}

void Process::print(Channel channel, std::string_view bytes) {
  world_.count_data(bytes.size());
  output_.push_back({channel, std::string(bytes), world_.now() - started_});
  if (auto* execution = record(); execution != nullptr && channel == Channel::out) {
    execution->output += bytes;
  }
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
  if (auto* execution = record()) {
    execution->ended = world_.stamp();
    execution->exit_code = code;
    execution->ended_by = cause;
  }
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
  if (auto* execution = record(); execution != nullptr && ended_) execution->exit_reported = true;
}

}  // namespace misfire
