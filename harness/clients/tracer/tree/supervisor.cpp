#include "harness/clients/tracer/tree/supervisor.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace misfire::tracer {

// Other threads trace other clients.
constexpr int own_tracees = __WALL | __WNOTHREAD;

Supervisor::Supervisor() {
  // Only a hint that saves polling. It works if the program keeps SIGCHLD blocked.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  stops_ = Descriptor(checked(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd"));
}

Supervisor::~Supervisor() {
  std::set<pid_t> threads;
  for (const auto& tree : trees_) {
    for (const auto& [id, thread] : tree->threads_) threads.insert(id);
  }
  for (const auto id : threads) kill(id, SIGKILL);
  // A thread that was being born shows itself now. The keeper cannot reap any until this has.
  while (!threads.empty()) {
    int status = 0;
    const auto id = waitpid(-1, &status, own_tracees);
    if (id < 0 && errno != EINTR) break;
    if (id > 0 && WIFSTOPPED(status)) {
      threads.insert(id);
      kill(id, SIGKILL);
    } else {
      threads.erase(id);
    }
    // One that died before its parent's report was read has no wait left to give.
    std::erase_if(threads, [](pid_t other) { return kill(other, 0) != 0; });
  }
}

TimedTree& Supervisor::owner_of(pid_t id) {
  for (auto& tree : trees_) {
    if (tree->threads_.contains(id)) return *tree;
  }
  const auto parents = std::find_if(std::next(trees_.begin()), trees_.end(),
                                    [&](const auto& tree) { return tree->has_newborn(id); });
  return parents == trees_.end() ? *trees_.front() : **parents;
}

bool Supervisor::handle_stops() {
  // The kernel keeps only one SIGCHLD at a time.
  signalfd_siginfo hint{};
  std::ignore = read(stops_.get(), &hint, sizeof hint);
  // Bounded, so that a client that makes calls without end cannot keep misfire here.
  constexpr int most_at_once = 256;
  int handled = 0;
  int status = 0;
  for (pid_t id = 0;
       handled < most_at_once && (id = waitpid(-1, &status, WNOHANG | own_tracees)) > 0;
       ++handled) {
    owner_of(id).handle(id, status);
  }
  return handled > 0;
}

bool Supervisor::take_sign_of_rest() {
  bool any = false;
  for (auto& tree : trees_) any = std::exchange(tree->has_begun_to_wait_, false) || any;
  return any;
}

bool Supervisor::idle() {
  if (!std::ranges::all_of(trees_, &TimedTree::all_fell_asleep)) return false;
  if (std::ranges::any_of(trees_, [](auto& tree) { return tree->has_made_a_terminal(); }))
    (terminal_barrier_ ? *terminal_barrier_ : terminal_barrier_.emplace()).wait();
  if (!std::ranges::all_of(trees_, &TimedTree::all_stayed_asleep)) return false;
  for (auto& tree : trees_) tree->note_idleness();
  return true;
}

Duration Supervisor::cpu_time() const {
  Duration sum{};
  for (const auto& tree : trees_) sum += tree->cpu_time();
  return sum;
}

void Supervisor::publish_time() {
  for (auto& tree : trees_) tree->publish_time();
}

TimedTree& Supervisor::first_to_wake() {
  auto* first = trees_.front().get();
  for (auto& tree : trees_) {
    const auto deadline = tree.get() == first ? std::nullopt : tree->next_deadline();
    if (deadline && *deadline <= first->next_deadline().value_or(*deadline)) first = tree.get();
  }
  return *first;
}

Duration Supervisor::take_spin_step() {
  Duration step{};
  for (auto& tree : trees_) step += std::exchange(tree->spin_step_wanted_, {});
  return step;
}

}  // namespace misfire::tracer
