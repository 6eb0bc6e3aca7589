#include "harness/clients/tracer/jail/warden.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include "harness/base/time.hpp"
#include "harness/clients/bridge/bridge.hpp"

namespace misfire::tracer {

using namespace std::chrono_literals;

Warden::Warden(WorldView& world, JailSpec spec, JailWatcher& watcher)
    : world_(world),
      spec_(std::move(spec)),
      watcher_(watcher),
      clock_(world.now() + guest_clock_lead),
      root_(build()),
      files_(world.scheduler(), root_.users_devices()),
      tree_(
          supervisor_.add_tree<JailTree>(clock_, Random(world.seed(), spec_.host_name).next(),
                                         JailTree::Parts{spec_, watcher, agent_, root_, files_})) {}

JailRoot Warden::build() {
  // Below these are the pids of the commands themselves, as the history has them.
  constexpr int own_pids = 20'000;
  const JailUser user{static_cast<int>(geteuid()), static_cast<int>(getegid())};
  return agent_.run([&] {
    take_up_namespaces(user, spec_.host_name);
    JailRoot root(spec_);
    newcomer_.emplace(root.place_for_proc(), own_pids + world_.conditions().pids_after);
    root.enter();
    return root;
  });
}

std::optional<Duration> Warden::run(Orders orders) {
  clock_.advance_towards(world_.now() + guest_clock_lead);
  supervisor_.publish_time();
  files_.begin_moment();
  busy_ = {};
  received_ = 0;
  spin_step_ = {};
  for (const auto& [pid, signal] : orders.signals) {
    if (const auto process = tree_.outside(pid)) kill(process, signal);
  }
  for (const auto& [pid, exit_code] : orders.releases) tree_.release(pid, exit_code);
  run_until_all_wait();
  for (auto& command : orders.commands) start(std::move(command));
  while (spin_step_ == 0s && tree_.next_deadline().value_or(Duration::max()) <= clock_.now()) {
    tree_.fire_next();
    run_until_all_wait();
  }
  if (files_.needs_settling()) {
    for (const auto& path : agent_.run([&] { return files_.settle(); }))
      watcher_.on_more_written(path);
  }
  if (spin_step_ > 0s) return world_.now() + spin_step_;
  const auto deadline = tree_.next_deadline();
  return deadline ? std::optional(*deadline - guest_clock_lead) : std::nullopt;
}

void Warden::start(JailCommand command) {
  auto ends = agent_.run([&] {
    if (!newcomer_) newcomer_.emplace(command.wanted_pid);
    return streams_.connect(command);
  });
  const int pid = tree_.admit(newcomer_->pid(), command);
  if (command.on_start) command.on_start(pid);
  newcomer_->let_in(std::move(command), {ends[0].get(), ends[1].get(), ends[2].get()});
  do wait_until_idle();
  while (!newcomer_->has_left());
  newcomer_.reset();
  ends = {};
  if (streams_.transfer()) run_until_all_wait();
}

void Warden::run_until_all_wait() {
  do {
    wait_until_idle();
    received_ += streams_.take_received();
    if (received_ > jail_output_limit) {
      throw JailFailure("over_limit",
                        fmt::format("a command passed a limit of the real guest: {} MiB of output "
                                    "with no time passing",
                                    jail_output_limit >> 20));
    }
  } while (spin_step_ == 0s && streams_.transfer());
}

void Warden::wait_until_idle() {
  // A thread that blocks with no timeout does so unseen, so the waits between tests double.
  constexpr Duration first_pause = 30us;
  std::vector descriptors{supervisor_.descriptor()};
  for (auto pause = first_pause;; pause = std::min<Duration>(2 * pause, 1ms)) {
    check_limits();
    const bool stopped = supervisor_.handle_stops();
    spin_step_ = supervisor_.take_spin_step();
    if (spin_step_ > 0s) return;
    const bool may_rest = supervisor_.take_sign_of_rest();
    if ((!stopped || may_rest) && supervisor_.idle() && !supervisor_.handle_stops()) return;
    if (stopped) pause = may_rest ? first_pause : 160us;
    wait_for(descriptors, pause);
  }
}

void Warden::check_limits() {
  if (!busy_.wants_a_sample()) return;
  if (const auto& check = world_.outside().check_for_stop) check();
  tree_.check_memory();
  busy_.add_sample(supervisor_.cpu_time());
  if (!busy_.is_over(spec_.busy_limit)) return;
  throw JailFailure(
      "over_limit",
      fmt::format("a command in the real guest computed for {} without a pause. If it "
                  "needs that long, raise limits.busy or give it a rule",
                  format_duration(spec_.busy_limit)));
}

JailStreamPtr Warden::borrow(int pid, int descriptor) {
  auto copy = copy_descriptor(tree_.outside(pid), descriptor);
  if (!copy) return nullptr;
  auto stream = std::make_shared<JailStream>();
  stream->is_terminal = isatty(copy.get()) != 0;
  streams_.add(std::move(copy), stream);
  return stream;
}

}  // namespace misfire::tracer
