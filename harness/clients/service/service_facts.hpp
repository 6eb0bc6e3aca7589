// Turns what a service's real processes do into the facts that a guest would give. Each program
// that the server starts, once it is up, begins a command line.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/clients/service/service_files.hpp"

namespace misfire {

class ServiceFacts {
 public:
  ServiceFacts(World& world, const ServiceInstance& instance, const Proxy& proxy,
               files::View& view);

  // Until `on_ready`, what that process and its children do is the server's start-up.
  void on_server_start(pid_t process);
  void on_ready() {
    is_ready_ = true;
    files_.watch_what_is_open(guest_);
  }
  bool is_ready() const { return is_ready_; }
  // The next server has none of this one's files.
  void replace_guest();

  void on_birth(pid_t parent, pid_t child);
  void on_exec(pid_t process, std::vector<std::string> argv);
  void on_write(pid_t process, const std::string& path, std::optional<std::uint64_t> kept);
  // Returns whether that was the last of the server's processes, and no fault ended it.
  bool on_end(pid_t process, int status);
  void look_at_files() { files_.look(); }

  // Returns how many there were.
  std::size_t signal_server(int signal) { return signal_all(signal, /*commands=*/false); }
  std::size_t kill_commands();
  bool has_server() const;

 private:
  struct Member {
    std::optional<ExecutionId> line{};  // Nothing for the server's own processes.
    bool is_inside_a_program = false;
    bool leads_its_line = false;
    std::optional<ProgramId> program{};
    Served request{};  // The request under which this command line began.
    bool killed_by_fault = false;
  };

  std::size_t signal_all(int signal, bool commands);

  World& world_;
  const ServiceInstance& instance_;
  const Proxy& proxy_;
  ServiceFiles files_;
  GuestId guest_;
  std::map<pid_t, Member> members_;
  bool is_ready_ = false;
};

}  // namespace misfire
