// What one run of a container printed, as the kubelet keeps it: both streams, in whole lines.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/service/command.hpp"

namespace misfire::vm::kubernetes {

class Log {
 public:
  struct Line {
    std::string text;
    Duration at{};
  };
  // Called for each new line and for the end. Returns whether it wants more.
  using Follower = std::function<bool(const Log&)>;

  void write(Channel channel, std::string_view bytes, Duration now);
  void close(Duration now);
  void follow(Follower follower) { followers_.push_back(std::move(follower)); }

  bool is_open() const { return open_; }
  const std::vector<Line>& lines() const { return lines_; }
  // Of the last `count` lines.
  std::string text(std::size_t count = SIZE_MAX) const;

 private:
  void add(std::string text, Duration now);
  void notify();

  bool open_ = true;
  std::vector<Line> lines_;
  std::map<Channel, std::string> unfinished_;
  std::vector<Follower> followers_;
};

}  // namespace misfire::vm::kubernetes
