#include "fakes/vm/kubernetes/log.hpp"

#include <algorithm>
#include <utility>

namespace misfire::vm::kubernetes {

void Log::write(Channel channel, std::string_view bytes, Duration now) {
  auto& line = unfinished_[channel];
  for (const char byte : bytes) {
    line += byte;
    if (byte == '\n') add(std::exchange(line, {}), now);
  }
}

void Log::close(Duration now) {
  for (auto& [channel, line] : std::exchange(unfinished_, {})) {
    if (!line.empty()) add(std::move(line), now);
  }
  open_ = false;
  notify();
}

std::string Log::text(std::size_t count) const {
  std::string all;
  for (auto i = lines_.size() - std::min(count, lines_.size()); i < lines_.size(); ++i)
    all += lines_[i].text;
  return all;
}

void Log::add(std::string text, Duration now) {
  // No two lines share a time, or a client could not tell where it had got to.
  const auto at = lines_.empty() ? now : std::max(now, lines_.back().at + Duration(1));
  lines_.push_back({std::move(text), at});
  notify();
}

void Log::notify() {
  for (auto& follower : std::exchange(followers_, {})) {
    if (follower(*this)) followers_.push_back(std::move(follower));
  }
}

}  // namespace misfire::vm::kubernetes
