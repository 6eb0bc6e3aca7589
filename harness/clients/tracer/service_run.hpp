// A scenario's service during one run: a second tree on the client's clock, behind the same guard.
#pragma once

#include <list>
#include <memory>

#include "harness/clients/run/run_context.hpp"
#include "harness/clients/service/service_facts.hpp"
#include "harness/clients/tracer/network/service_port.hpp"
#include "harness/clients/tracer/snapshot/snapshot.hpp"
#include "harness/clients/tracer/tree/process_tree.hpp"
#include "harness/clients/tracer/tree/supervisor.hpp"

namespace misfire::tracer {

class ServiceRun final : public ServiceControl, private TreeWatcher {
 public:
  ServiceRun(const RunContext& context, Guard& guard, Supervisor& supervisor);
  ServiceRun(const ServiceRun&) = delete;
  ServiceRun& operator=(const ServiceRun&) = delete;
  ~ServiceRun() override;

  ProcessTree& tree() { return tree_; }
  void start_cold();
  // For a copy that has been revived.
  void start_from(pid_t copy, ServicePort::Listeners listeners);
  // These two are for a service that has had no request. Both speak of it as the service.
  std::string reason_not_to_copy() const;
  std::unique_ptr<Snapshot> take_snapshot();

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  bool pump();
  // Everything is asleep: notes the files, and whether the server has come up.
  void on_idle();
  bool is_ready() const { return facts_.is_ready(); }
  // For an idle server that is not ready. Ends the run and returns true if it never will be.
  bool stop_if_hopeless();
  // Counts the signals and starts, each of which must be given time to act.
  std::size_t actions() const { return actions_; }

  void signal_server(int signal) override;
  void kill_commands() override;
  void start_again(bool in_an_empty_folder) override;

 private:
  bool on_call(Syscall& call) override { return port_.enter(call); }
  void on_birth(pid_t parent, pid_t child) override { facts_.on_birth(parent, child); }
  void on_exec(pid_t process, std::vector<std::string> argv) override;
  void on_write(pid_t process, const std::string& path, std::optional<std::uint64_t> kept) override;
  void on_end(pid_t id, int status) override;

  void start(Child& child);
  Child& newest() {
    return later_starts_.empty() ? instance_.first_start() : *later_starts_.back();
  }
  void report_end();
  void give_up(const std::string& why);

  const RunContext& context_;
  ServiceInstance& instance_;
  ServiceFacts facts_;
  ServicePort port_;
  std::list<std::unique_ptr<Child>> later_starts_;
  ProcessTree& tree_;
  Duration started_{};
  std::optional<int> own_end_;  // The status of a server that no fault ended, until it is reported.
  std::size_t actions_ = 0;
};

}  // namespace misfire::tracer
