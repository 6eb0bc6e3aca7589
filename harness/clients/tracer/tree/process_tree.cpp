#include "harness/clients/tracer/tree/process_tree.hpp"

#include <set>

#include "harness/clients/tracer/network/sockets.hpp"

namespace misfire::tracer {

ProcessTree::ProcessTree(const RunContext& context, Guard* guard, const std::string& folder,
                         TreeWatcher* watcher)
    : TimedTree(context.world.scheduler(), context.world.seed(), Timers(folder, folder)),
      context_(context),
      world_(context.world),
      turn_(context.turn),
      guard_(guard),
      watcher_(watcher),
      files_{context.view, watcher == nullptr ? files::Party::client : files::Party::service,
             workspace_,   pid_map_,
             watcher,      watcher == nullptr ? context.own_code : nullptr} {
  if (context.own_code != nullptr && watcher == nullptr) stacks_.emplace(context);
  if (context.segment.children.record_to != nullptr)
    files_.on_use = std::bind_front(&ChildRecorder::on_file, &children_.emplace(context));
}

void ProcessTree::trace(pid_t client, std::string_view name) {
  attach_to(client);
  adopt(client, name);
}

void ProcessTree::adopt(pid_t client, std::string_view name) {
  client_ = client;
  add_root(client, name);
}

std::uint64_t ProcessTree::caught_signals() const {
  return signals_caught_by(Tracee(client_));
}

bool ProcessTree::send_signal(int socket, int signal) const {
  if (signal == (SIGKILL | to_the_client)) {
    for (const auto& [id, thread] : threads_) kill(id, SIGKILL);
    return !client_ended();
  }
  if ((signal & to_the_client) != 0)
    return !client_ended() && kill(client_, signal & ~to_the_client) == 0;
  std::set<pid_t> children;
  for (const auto& [id, thread] : threads_) {
    if (thread.process != client_) children.insert(thread.process);
  }
  const auto child = peer_among(children, socket);
  // A thread that has not been started yet has no process.
  return child > 0 && kill(*child, signal) == 0;
}

std::optional<Duration> ProcessTree::next_deadline() const {
  const auto own = TimedTree::next_deadline();
  const auto replayed = next_due_of_replayed_children();
  return !own || (replayed && replayed < own) ? replayed : own;
}

}  // namespace misfire::tracer
