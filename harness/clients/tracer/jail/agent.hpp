// Misfire's hand inside a jail. A program with threads cannot enter a user namespace, so this is a
// process that shares misfire's memory. It has the jail's root and network, but stays outside its
// pid namespace, where the guest can neither see nor signal it.
#pragma once

#include "harness/clients/tracer/jail/errands.hpp"

namespace misfire::tracer {

// It borrows the thread-local storage and the descriptors of the thread that makes it, which must
// therefore be waiting whenever it works. It dies with that thread.
class Agent {
 public:
  // Throws std::system_error.
  Agent();
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  pid_t pid() const { return pid_; }
  template <class Errand>
  auto run(const Errand& errand) {
    return errands_.run(errand);
  }

 private:
  Errands errands_;
  BareProcess process_{std::size_t{1} << 20};
  pid_t pid_;
};

// For the agent, first of all. It becomes root of its namespaces, and limits what it starts.
void take_up_namespaces(JailUser outside, const std::string& host_name);

}  // namespace misfire::tracer
