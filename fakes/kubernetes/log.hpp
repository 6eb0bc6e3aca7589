// What one run of a container printed, as the kubelet keeps it: both streams, in whole lines.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fakes/guest/line_log.hpp"

namespace misfire::vm::kubernetes {

class Log {
 public:
  // Called for each new line and for the end. Returns whether it wants more.
  using Follower = std::function<bool(const Log&)>;

  void write(Channel channel, std::string_view bytes, Duration now);
  void close(Duration now);
  void follow(Follower follower) { followers_.push_back(std::move(follower)); }

  bool is_open() const { return open_; }
  const LineLog& lines() const { return lines_; }

 private:
  void add(std::string_view text, Duration now);
  void notify();

  bool open_ = true;
  LineLog lines_;
  LineSplitter splitter_;
  std::vector<Follower> followers_;
};

}  // namespace misfire::vm::kubernetes
