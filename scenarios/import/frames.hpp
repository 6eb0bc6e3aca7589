// What the stack frames of Python, Node, Java, Go and Rust say about a request.
#pragma once

#include <limits>

#include "scenarios/import/clue.hpp"

namespace misfire::importer {

struct Frame {
  std::string_view function;
  bool python = false;  // Python's frames precede their error, and may have a line of source.
};

std::optional<Frame> frame_in(std::string_view line);
// What a frame of an HTTP library shows: that it was reading a reply's body, or a WebSocket.
Details progress_in(std::string_view line);

// The best that a stack has said so far.
struct Call {
  int rank = std::numeric_limits<int>::max();
  std::string operation{};

  // `function` is in the frame `line`, or was called to get there.
  void consider(std::string_view function, std::string_view line);
};

}  // namespace misfire::importer
