// Traces any number of process trees, such as a client and its service, and speaks for all of them.
// It moves no clock itself: simulated_clock.cpp asks it whether they are idle and which wakes next.
#pragma once

#include <poll.h>

#include <memory>
#include <vector>

#include "harness/clients/tracer/time/terminal_barrier.hpp"
#include "harness/clients/tracer/tree/timed_tree.hpp"

namespace misfire::tracer {

// Use it from one thread only. That thread is the tracer, and can wait only for all of its tracees
// at once, which is why the trees share a supervisor.
class Supervisor {
 public:
  Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  // Kills every tree.
  ~Supervisor();

  template <class Tree, class... Arguments>
  Tree& add_tree(Arguments&&... arguments) {
    return static_cast<Tree&>(
        *trees_.emplace_back(std::make_unique<Tree>(std::forward<Arguments>(arguments)...)));
  }

  // Readable when a thread may have stopped.
  pollfd descriptor() const { return {stops_.get(), POLLIN, 0}; }
  // Deals with stopped threads, and returns whether there were any. Throws Unmodelled.
  bool handle_stops();
  // Whether a thread has begun a timed wait or has ended, since this was last asked. After any
  // other stop it is likely to go on working.
  bool take_sign_of_rest();
  bool idle();
  Duration cpu_time() const;
  // Writes the world's time into every process.
  void publish_time();
  // The tree with the earliest deadline. One that was added later wins a tie.
  TimedTree& first_to_wake();
  // How far to move the clock for a program that spins on it, once. Zero if none does.
  Duration take_spin_step();

 private:
  TimedTree& owner_of(pid_t id);

  Descriptor stops_;
  std::vector<std::unique_ptr<TimedTree>> trees_;
  std::optional<TerminalBarrier> terminal_barrier_;
};

}  // namespace misfire::tracer
