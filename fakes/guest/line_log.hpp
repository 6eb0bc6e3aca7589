// A container's log. No two lines share a time, or a client could not tell where it had got to.
//
// Lines that come together are kept together, since a record for each could be many times its size.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "harness/provider/command.hpp"

namespace misfire {

// Gathers each channel's output into lines, and passes them to `on_line(channel, line)`.
class LineSplitter {
 public:
  void write(Channel channel, std::string_view bytes, auto on_line,
             std::size_t longest = SIZE_MAX) {
    auto& line = unfinished_[channel];
    for (const char byte : bytes) {
      line += byte;
      if (byte == '\n' || line.size() == longest) on_line(channel, std::exchange(line, {}));
    }
  }

  void finish(auto on_line) {
    for (const auto& [channel, line] : std::exchange(unfinished_, {})) {
      if (!line.empty()) on_line(channel, line);
    }
  }

 private:
  std::map<Channel, std::string> unfinished_;
};

class LineLog {
 public:
  struct Entry {
    Channel channel = Channel::out;
    std::string_view line;  // Good until the log changes.
    Duration at{};
  };

  // Only the last byte of `line` may be a newline.
  void add(Channel channel, std::string_view line, Duration now);
  void truncate(std::size_t size);

  std::size_t size() const { return size_; }
  // Reading the entries in order is quickest.
  Entry operator[](std::size_t index) const;
  // The text of the last `count` lines.
  std::string text(std::size_t count = SIZE_MAX, std::optional<Channel> only = {}) const;

 private:
  struct Block {
    std::size_t first = 0;  // The index of its first line.
    Duration at{};          // That line's time. Each of the others is a nanosecond later.
    Channel channel = Channel::out;
    std::string lines;
  };
  struct Cursor {
    std::size_t index = 0;
    std::size_t block = 0;
    std::size_t offset = 0;
  };

  void seek(std::size_t index) const;

  std::vector<Block> blocks_;
  std::size_t size_ = 0;
  mutable Cursor cursor_;
};

}  // namespace misfire
