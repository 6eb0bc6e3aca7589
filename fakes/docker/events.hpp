// What has happened in a daemon, for clients that listen or ask later.
#pragma once

#include <deque>
#include <functional>

#include "fakes/docker/container_config.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::docker {

struct Event {
  std::string_view type;
  std::string action;
  std::string id;
  Labels attributes;
  Duration at{};
  std::function<void()> on_told{};  // Called whenever a client is sent this event.
};

class Events {
 public:
  // Returns whether it wants further events.
  using Listener = std::function<bool(const Event&)>;

  explicit Events(WorldView& world) : world_(world) {}

  void add(std::string_view type, std::string action, std::string id, Labels attributes,
           std::function<void()> on_told = nullptr);
  const std::deque<Event>& recent() const { return recent_; }
  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  // The daemon keeps past events in memory only, so a restart loses them.
  void forget() { recent_.clear(); }

 private:
  WorldView& world_;
  std::deque<Event> recent_;
  std::vector<Listener> listeners_;
};

}  // namespace misfire::docker
