#include "fakes/kubernetes/container.hpp"

#include <fmt/format.h>

#include <array>

namespace misfire::vm::kubernetes {

using namespace std::chrono_literals;

Container::Container(const Context& context, Json spec, bool is_init, std::string machine_name,
                     std::function<void()> on_change)
    : spec(std::move(spec)),
      is_init(is_init),
      context_(context),
      machine_name_(std::move(machine_name)),
      on_change_(std::move(on_change)) {}

void Container::start(const Json& pod, Volumes& volumes) {
  try {
    launch_ = launch_of(context_.store, pod, spec);
    const auto host = text_at(pod, "spec.hostname");
    begin(context_.fleet.boot(machine_name_,
                              {.host_name = host.empty() ? text_at(pod, "metadata.name") : host,
                               .image = text_at(spec, "image"),
                               .owner = launch_.user}));
    volumes.mount(machine_->guest, spec);
    run(pod);
  } catch (const MissingInput& missing) {
    details_ = {{"reason", "CreateContainerConfigError"}, {"message", missing.what()}};
  } catch (const NotModelled& what) {
    context_.world.record().mark_inconclusive(
        "not_modelled",
        fmt::format("misfire's fake {} does not model {}", provider_name, what.what()));
    end(128, "StartError", what.what());
  }
}

void Container::begin(Machine& machine) {
  machine_ = &machine;
  process_ = nullptr;
  previous_log_ = std::exchange(log_, std::make_shared<Log>());
  state_ = State::running;
  details_ = {{"startedAt", context_.store.timestamp()}};
  ready_ = !spec.contains("readinessProbe");
  ++starts_;
}

void Container::adopt(Machine& machine, std::string_view printed) {
  begin(machine);
  log_->write(Channel::out, printed, context_.world.conditions().start);
  if (!printed.empty() && !printed.ends_with('\n'))
    log_->write(Channel::out, "\n", context_.world.conditions().start);
}

void Container::run(const Json& pod) {
  const auto& guest = machine_->guest;
  auto main = launch_;
  assume_image_command(main, guest, pod, spec);
  if (!main.folder.empty()) guest.assume_folder(main.folder, main.user);
  if (const auto error = guest.why_it_cannot_start(main)) {
    return end(
        128, "StartError",
        fmt::format("unable to start container process: exec: \"{}\": {}", main.argv[0],
                    error == ENOENT ? "executable file not found in $PATH" : "permission denied"));
  }
  origin.recorded = !only_waits(main, guest);
  process_ = Process::start(guest, origin.recorded ? origin : ProcessOrigin{}, std::move(main));
  origin = {.restart_of = origin.restart_of ? origin.restart_of : process_->execution()};
  process_->watch({[this](Channel channel, std::string_view bytes) {
                     log_->write(channel, bytes, context_.world.now());
                   },
                   [this] {
                     const auto code = process_->exit_code();
                     end(code, code == 0 ? "Completed" : "Error", end_reason(code));
                   }});
  if (!ready_) probe_after(as_seconds(number_at(spec, "readinessProbe.initialDelaySeconds")));
}

std::string Container::end_reason(int exit_code) const {
  constexpr std::size_t most_bytes = 4096;
  constexpr std::size_t most_lines = 80;
  const auto files = machine_->guest.files();
  const auto path = text_at(spec, "terminationMessagePath");
  auto words = files.probe(path) ? *files.read(path) : "";
  if (words.empty() && exit_code != 0 &&
      text_at(spec, "terminationMessagePolicy") == "FallbackToLogsOnError")
    words = log_->lines().text(most_lines);
  return words.substr(words.size() - std::min(words.size(), most_bytes));
}

void Container::end(int exit_code, std::string_view reason, const std::string& message) {
  if (terminated()) return;
  state_ = State::terminated;
  exit_code_ = exit_code;
  details_ = {{"exitCode", exit_code},
              {"reason", reason},
              {"startedAt", at(details_, "startedAt")},
              {"finishedAt", context_.store.timestamp()}};
  if (!message.empty()) details_["message"] = message;
  // First, so that on a node that is not slow the pod's phase has changed when a followed log ends.
  on_change_();
  if (machine_ == nullptr) return;
  log_->close(context_.world.now());
  machine_->state = Machine::State::removed;
  machine_->kill_processes(stopped_by_);
}

// Only until it first passes. One over the network does so at once.
void Container::probe_after(Duration delay) {
  context_.world.scheduler().after(delay, [this, probed = process_] {
    const auto report = [this, probed](bool passed) {
      if (!probed->running()) return;
      ready_ = passed;
      const auto period = number_at(spec, "readinessProbe.periodSeconds");
      passed ? on_change_() : probe_after(period > 0 ? as_seconds(period) : 10s);
    };
    const auto& command = at(spec, "readinessProbe.exec.command");
    if (command.empty() || !probed->running()) return report(true);
    const auto probe = Process::start(machine_->guest, {}, launch(command.get<Words>()));
    probe->watch({.on_exit = [report, ended = probe.get()] { report(ended->exit_code() == 0); }});
  });
}

void Container::signal(Signal signal) {
  if (!running()) return;
  process_ ? process_->signal(signal, Cause::client) : end(0, "Completed");
}

void Container::lose(Kill::Then then) {
  if (!running()) return;
  stopped_by_ = Cause::fault;
  context_.fleet.kill({machine_name_, then});
  end(128 + SIGKILL, "Error");
}

void Container::back_off() {
  const auto delay = starts_ <= 1 ? 1s : std::min(10s * (1 << std::min(starts_ - 2, 5)), 300s);
  last_state_ = {{"terminated", details_}};
  details_ = {{"reason", "CrashLoopBackOff"},
              {"message",
               fmt::format("back-off {}s restarting failed container={}", delay.count(), name())}};
  state_ = State::waiting;
  backing_off_ = true;
  context_.world.scheduler().after(delay, [this] {
    backing_off_ = false;
    on_change_();
  });
}

Json Container::status(std::string_view why_waiting) const {
  constexpr std::array names{"waiting", "running", "terminated"};
  const auto details = details_.empty() ? Json{{"reason", why_waiting}} : details_;
  return {{"name", name()},
          {"image", spec["image"]},
          {"imageID", ""},
          {"ready", ready()},
          {"started", running()},
          {"restartCount", restarts()},
          {"state", {{names.at(static_cast<std::size_t>(state_)), details}}},
          {"lastState", last_state_}};
}

LaunchSpec Container::launch(Words argv) const {
  return {std::move(argv), launch_.folder, launch_.environment, launch_.user};
}

}  // namespace misfire::vm::kubernetes
