#include "fakes/kubernetes/log.hpp"

#include <utility>

namespace misfire::vm::kubernetes {

void Log::write(Channel channel, std::string_view bytes, Duration now) {
  splitter_.write(channel, bytes, [&](Channel, std::string_view line) { add(line, now); });
}

void Log::close(Duration now) {
  splitter_.finish([&](Channel, std::string_view line) { add(line, now); });
  open_ = false;
  notify();
}

void Log::add(std::string_view text, Duration now) {
  lines_.add(Channel::out, text, now);
  notify();
}

void Log::notify() {
  for (auto& follower : std::exchange(followers_, {})) {
    if (follower(*this)) followers_.push_back(std::move(follower));
  }
}

}  // namespace misfire::vm::kubernetes
