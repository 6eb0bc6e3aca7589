// A client as it was at one pause. It is kept as a fork that sleeps with one thread, untraced,
// until the client's keeper kills it. Each copy is a fork of that.
#pragma once

#include "harness/clients/tracer/snapshot/open_files.hpp"
#include "harness/clients/tracer/snapshot/saved_thread.hpp"
#include "harness/clients/tracer/time/silence.hpp"
#include "harness/clients/tracer/tree/process_tree.hpp"

namespace misfire::tracer {

// Each of its functions throws SnapshotError.
class Snapshot {
 public:
  // The client must be idle, and cannot run on afterwards.
  Snapshot(ProcessTree& tree, const RunContext& context, Silence silence,
           const ServicePort::Listeners& listeners = {});

  Silence silence() const { return silence_; }
  // The real paths of the files that it has open, or shares memory with.
  std::vector<std::string> files_in_use() const;
  // Where the threads other than the main one wait, as in "libgomp.so.1, node". Empty if none does.
  std::string libraries_of_threads() const;
  // A new process, stopped, and traced by this thread.
  pid_t fork() const;
  struct Revived {
    std::vector<pid_t> threads;
    std::map<ino_t, ino_t> new_sockets{};
    ServicePort::Listeners listeners{};
  };
  // Makes that process the client, still stopped. No other tracee may be running meanwhile.
  Revived revive(pid_t copy, const RunContext& context, const std::string& folder) const;
  void let_run(const Revived& copy, ProcessTree& tree) const;

  std::unique_ptr<const Snapshot> of_service;  // Taken at the same pause.

 private:
  void keep(const Tracee& client, bool is_a_copy, files::View& view, StopQueue& stops);

  Silence silence_;
  ProcessTree::Memory memory_;
  std::vector<SavedThread> threads_;  // In the order of `memory_`.
  OpenFiles files_;
  std::vector<std::string> mapped_files_;
  std::string directory_;
  pid_t process_ = 0;
  std::string keeper_;
};

}  // namespace misfire::tracer
