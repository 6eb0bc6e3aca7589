#include "fakes/docker/health.hpp"

#include <fmt/format.h>

#include "fakes/guest/kernel/kernel.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {

Health::Health(WorldView& world, Guest guest, HealthCheck check, LaunchSpec launch,
               std::function<void(std::string_view)> on_change)
    : world_(world),
      guest_(std::move(guest)),
      check_(std::move(check)),
      launch_(std::move(launch)),
      on_change_(std::move(on_change)) {}

std::function<void()> Health::while_checking(void (Health::*step)()) {
  return [weak = weak_from_this(), stops = stops_, step] {
    if (const auto self = weak.lock(); self && self->stops_ == stops) (*self.*step)();
  };
}

Duration Health::interval() const {
  const bool starting = status_ == "starting" && world_.now() - started_ < check_.start_period;
  return starting ? check_.start_interval : check_.interval;
}

void Health::start() {
  status_ = "starting";
  failing_streak_ = 0;
  started_ = world_.now();
  resume();
}

void Health::resume() {
  timer_ = world_.scheduler().after(interval(), while_checking(&Health::probe));
}

void Health::stop() {
  ++stops_;
  resting_ = false;
  status_ = "unhealthy";
  world_.scheduler().cancel(timer_);
}

void Health::wake() {
  if (!std::exchange(resting_, false)) return;
  const auto rested = world_.now() - log_.back().ended;
  timer_ =
      world_.scheduler().after(interval() - rested % interval(), while_checking(&Health::probe));
}

void Health::probe() {
  timed_out_ = false;
  changes_before_probe_ = guest_.kernel().tree().changes();
  probe_ = Process::start(guest_, {}, launch_);
  probe_->watch({.on_exit = while_checking(&Health::probe_ended)});
  // One that ends at the very limit is in time.
  timer_ = world_.scheduler().after(check_.timeout + std::chrono::nanoseconds(1),
                                    while_checking(&Health::time_out));
}

void Health::time_out() {
  timed_out_ = true;
  probe_->signal(Signal::kill, Cause::itself, Reach::group);
}

void Health::probe_ended() {
  constexpr std::size_t longest_output = 4096;
  world_.scheduler().cancel(timer_);
  Probe result{probe_->started(), world_.now(), timed_out_ ? -1 : probe_->exit_code()};
  for (const auto& piece : probe_->output()) result.output += piece.bytes;
  if (result.output.size() > longest_output) result.output.replace(longest_output, SIZE_MAX, "...");
  if (timed_out_) {
    result.output =
        fmt::format("Health check exceeded timeout ({}){}{}", format_duration(check_.timeout),
                    result.output.empty() ? "" : ": ", result.output);
  }
  const auto before = status_;
  take(result);
  auto& tree = guest_.kernel().tree();
  resting_ = status_ == before && status_ == (result.exit_code == 0 ? "healthy" : "unhealthy") &&
             tree.changes() == changes_before_probe_ && !tree.next_growth();
  if (resting_) {
    tree.on_next_activity(while_checking(&Health::wake));
  } else {
    resume();
  }
  if (status_ != before) on_change_(status_);
}

void Health::take(const Probe& result) {
  constexpr std::size_t most_kept = 5;
  if (log_.size() == most_kept) log_.pop_front();
  log_.push_back(result);
  if (result.exit_code == 0) {
    failing_streak_ = 0;
    status_ = "healthy";
  } else if (status_ != "starting" || result.started - started_ >= check_.start_period) {
    if (++failing_streak_ >= check_.retries) status_ = "unhealthy";
  }
}

}  // namespace misfire::docker
