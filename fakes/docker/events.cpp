#include "fakes/docker/events.hpp"

#include <algorithm>

namespace misfire::docker {

void Events::add(std::string_view type, std::string action, std::string id, Labels attributes,
                 std::function<void()> on_told) {
  constexpr std::size_t most_kept = 256;
  // No two share a time, or a client could not resume with `since`.
  const auto at = recent_.empty()
                      ? world_.now()
                      : std::max(world_.now(), recent_.back().at + std::chrono::nanoseconds(1));
  if (recent_.size() == most_kept) recent_.pop_front();
  recent_.push_back(
      {type, std::move(action), std::move(id), std::move(attributes), at, std::move(on_told)});
  if (listeners_.empty()) return;
  const auto event = recent_.back();
  for (auto& listener : std::exchange(listeners_, {})) {
    if (listener(event)) listeners_.push_back(std::move(listener));
  }
}

}  // namespace misfire::docker
