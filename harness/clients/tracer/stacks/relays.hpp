// A program may lend its connection to others, which reach it on a Unix socket, as ssh's
// ControlMaster does. A request on that connection is then the work of the one that is calling.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/history/ledger.hpp"
#include "harness/history/stack.hpp"

namespace misfire::tracer {

// A program is known by its `Stack::program`, and a moment by how many requests came before it.
class Relays {
 public:
  void on_bind(pid_t process, std::string path) { bound_[process] = std::move(path); }
  void on_listen(pid_t process, std::size_t program);
  // The program that listens there, if any.
  std::optional<std::size_t> listener_at(const std::string& path) const;
  void on_visit(std::size_t relay, pid_t process, Stack stack, std::size_t moment);
  void on_end(pid_t process, std::size_t moment);

  // Nothing if no other program was using `relay`. Empty if it may have been any of several lines.
  std::optional<Stack> caller_of(const Call& call, std::size_t relay, std::size_t moment) const;

 private:
  struct Visit {
    std::size_t relay = 0;
    pid_t process = 0;
    Stack stack;
    std::size_t from = 0;
    std::size_t until = SIZE_MAX;
  };

  std::map<pid_t, std::string> bound_;
  std::map<std::string, std::size_t> listeners_;
  std::vector<Visit> visits_;
};

}  // namespace misfire::tracer
