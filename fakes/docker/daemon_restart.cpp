// Restart policies, and what a restart of the daemon or the death of a container does to its state.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/daemon.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::docker {
namespace {

Duration time_left(const Process& process, Duration now) {
  const auto end = process.due_to_end();
  return end ? *end - now : Duration::max();
}

bool wants_restart(const Container& container) {
  const auto& [name, most_retries] = container.config.restart_policy;
  if (name == "no" || container.stopped_by_client || container.restarting) return false;
  return name != "on-failure" || (container.exit_code() != 0 &&
                                  (most_retries == 0 || container.restart_count < most_retries));
}

}  // namespace

void Daemon::plan_restart(const ContainerPtr& container) {
  using namespace std::chrono_literals;
  if (down_ || !wants_restart(*container)) return;
  auto& delay = container->restart_delay;
  if (world_.now() - container->process->started() >= 10s) delay = {};
  delay = std::clamp<Duration>(2 * delay, 100ms, 1min);
  ++container->restart_count;
  container->restart_due = world_.scheduler().after(delay, [this, container] {
    container->restart_due.reset();
    restart_by_policy(container);
  });
}

void Daemon::restart_by_policy(const ContainerPtr& container) {
  const auto earlier = container->process->execution();
  run_unasked(container, {.recorded = earlier.has_value(), .restart_of = earlier});
}

bool Daemon::cancel_restart(Container& container) {
  const auto due = std::exchange(container.restart_due, std::nullopt);
  if (due) world_.scheduler().cancel(*due);
  return due.has_value();
}

Duration Daemon::go_down(const Restart& restart) {
  down_ = true;
  Duration slowest{};
  for (const auto& container : std::vector(containers_)) {
    cancel_restart(*container);
    if (!container->running()) continue;
    if (!restart.graceful || restart.live_restore) {
      container->logged_before_outage = container->log.size();
      if (!restart.live_restore) plan_term_before_coming_up(container, restart);
      continue;
    }
    const auto asked = container->config.stop_grace;
    const auto grace = asked < Duration::zero() ? default_stop_grace : asked;
    stop(container, grace, Cause::fault);
    if (!container->running()) continue;
    slowest = std::max(slowest, std::min(grace, time_left(*container->process, world_.now())));
  }
  return slowest;
}

// A daemon that finds containers left over stops them before it serves. One with a handler for
// SIGTERM gets the last second of the outage to act on it.
void Daemon::plan_term_before_coming_up(const ContainerPtr& container, const Restart& restart) {
  using namespace std::chrono_literals;
  if (!container->process->may_handle(Signal::term)) return;
  world_.scheduler().after(std::max<Duration>(0s, restart.down - 1s), [this, container] {
    if (!down_ || !container->running()) return;
    container->logged_before_outage.reset();
    signal(container, Signal::term, Cause::fault);
  });
}

void Daemon::come_up(const Restart& restart) {
  forget_execs();
  events_.forget();
  for (const auto& container : std::vector(containers_)) {
    const auto logged = std::exchange(container->logged_before_outage, std::nullopt);
    if (logged && !container->running()) drop_late_output(*container, *logged);
    const auto& config = container->config;
    if (!restart.live_restore || (config.auto_remove && config.for_old_daemon)) {
      signal(container, Signal::term, Cause::fault);
      signal(container, Signal::kill, Cause::fault);
    }
    if (config.auto_remove && !container->running()) {
      forget(container);
    } else if (!container->process || container->running()) {
      continue;
    } else if (config.restarts) {
      run_unasked(container);
    } else if (config.restart_policy.name == "always" || wants_restart(*container)) {
      container->stopped_by_client = false;
      restart_by_policy(container);
    }
  }
  down_ = false;
}

void Daemon::drop_late_output(Container& container, std::size_t kept) {
  if (container.log.size() == kept) return;
  container.log.truncate(kept);
  world_.record().lost_silently(fmt::format(
      "Container {} exited while the daemon was down, so its last output is not in its log.",
      container.config.name));
}

bool Daemon::kill(const Kill& kill) {
  const auto named = find(kill.target);
  bool killed = false;
  for (const auto& container : std::vector(containers_)) {
    const bool was_running = container->running();
    if (kill.target.empty() ? !was_running : container != named) continue;
    killed = killed || was_running || kill.then != Kill::Then::dead;
    if (kill.then != Kill::Then::dead) world_.record().guest_lost(container->guest.id());
    if (kill.then == Kill::Then::replaced) {
      replace(container);
      continue;
    }
    signal(container, Signal::kill, Cause::fault);
    if (kill.then != Kill::Then::removed) continue;
    // A client could no longer find out which were its volumes.
    container->takes_volumes = true;
    forget(container);
  }
  return killed;
}

void Daemon::replace(const ContainerPtr& old) {
  const bool was_running = old->running();
  const auto fresh = add(old->config, {}, world_.now());
  // The client is as much bound to remove the new one, so it is the same resource.
  fresh->resource = old->resource;
  fresh->seed = old->seed;
  old->released = true;
  signal(old, Signal::kill, Cause::fault);
  forget(old);
  if (was_running) run_unasked(fresh);
}

}  // namespace misfire::docker
