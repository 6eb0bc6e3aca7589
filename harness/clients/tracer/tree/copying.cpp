// The supervisor's part in a snapshot: what it knows of a client, and going on with a copy.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/tree/process_tree.hpp"

namespace misfire::tracer {

bool ProcessTree::is_one_process() const {
  return std::ranges::all_of(threads_,
                             [&](auto& entry) { return entry.second.process == client_; });
}

std::string ProcessTree::reason_not_to_copy() const {
  if (!is_one_process()) {
    // This is asked at every pause, so only the oldest few are looked up.
    constexpr int most_children = 4;
    int children = 0;
    std::set<std::string> programs;
    for (const auto& [id, thread] : threads_) {
      if (id != client_ && id == thread.process && children++ < most_children)
        programs.insert(printable(trim(read_proc(thread.tracee.proc("comm")))));
    }
    return fmt::format("the client has child processes{}{}", programs.empty() ? "" : ": ",
                       fmt::join(programs, ", "));
  }
  if (const auto& path = files_.view.first_shared_change(); !path.empty())
    return "the client changes " + printable(path) + ", which --allow-write lets through";
  if (timers_.has_posix_timer()) return "the client has a POSIX timer, from timer_create";
  return "";
}

std::vector<const ProcessTree::Thread*> ProcessTree::main_thread_first() const {
  std::vector<const Thread*> threads{&threads_.at(client_)};
  for (const auto& [id, thread] : threads_) {
    if (id != client_) threads.push_back(&thread);
  }
  return threads;
}

std::vector<ProcessTree::Resting> ProcessTree::resting_threads() const {
  std::vector<Resting> resting;
  for (const auto* thread : main_thread_first())
    resting.push_back({thread->tracee, thread->kept_at_entry, thread->entry});
  return resting;
}

ProcessTree::Memory ProcessTree::memory() const {
  if (const auto why_not_copied = reason_not_to_copy(); !why_not_copied.empty())
    throw SnapshotError(why_not_copied);
  if (client_ended()) throw SnapshotError("the client has ended");
  Memory memory{{}, timers_, socket_timeouts_, deadlines_set_};
  memory.timers.forget_unused();
  for (const auto* thread : main_thread_first()) {
    if (thread->job_stopped || thread->sleeper.ended())
      throw SnapshotError("the client is stopped, or its main thread has ended");
    // A copy's wait on a socket counts from when it is first seen.
    const auto limit = socket_timeouts_.limit_on(thread->tracee, thread->sleeper.call());
    if (!thread->wait && thread->deadline && thread->deadline != world_.now() + limit.value()) {
      throw SnapshotError(
          fmt::format("the client is partway through a timeout on descriptor {} (socket)",
                      static_cast<int>(thread->sleeper.call().first_argument)));
    }
    memory.threads.push_back({pid_map_.first_id_of(thread->tracee.id()), *thread->random,
                              thread->watches_opens, thread->wait, thread->order, thread->birth,
                              thread->children});
  }
  return memory;
}

void ProcessTree::take_over(const std::vector<pid_t>& ids, const Memory& memory,
                            const std::map<ino_t, ino_t>& new_sockets) {
  timers_ = memory.timers;
  timers_.move_to(client_);
  socket_timeouts_ = memory.socket_timeouts;
  socket_timeouts_.move_to(new_sockets);
  deadlines_set_ = memory.deadlines_set;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto& remembered = memory.threads.at(i);
    auto& thread = threads_.try_emplace(ids[i], ids[i]).first->second;
    thread.process = client_;
    thread.random = remembered.random;
    thread.watches_opens = remembered.watches_opens;
    // It makes its call again, as after a signal, and so keeps its deadline.
    thread.interrupted_wait = remembered.wait;
    thread.order = remembered.order;
    thread.birth = remembered.birth;
    thread.children = remembered.children;
    pid_map_.add(remembered.first_id, ids[i]);
  }
  for (const auto id : ids) pid_map_.check_new(id);
  for (const auto& [id, thread] : threads_) resume(thread, 0);
}

}  // namespace misfire::tracer
