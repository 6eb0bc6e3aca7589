#include "harness/history/frames.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire {

std::vector<StackFrame> users_frames(const Stack& stack) {
  auto frames = stack.frames;
  std::erase_if(frames, [](const StackFrame& frame) { return !frame.is_users; });
  return frames;
}

std::string line_of(const StackFrame& frame) {
  return concat({frame.file, ":", std::to_string(frame.line)});
}

std::string function_of(const StackFrame& frame) {
  return concat({frame.file, ":", frame.function});
}

std::string program_of(const Stack& stack) {
  const auto& words = stack.command_line;
  if (words.empty()) return "";
  auto program = words[0].substr(words[0].rfind('/') + 1);
  int taken = 0;
  for (std::size_t i = 1; i < words.size() && taken < 2; ++i) {
    const bool is_plain = !words[i].empty() && std::ranges::all_of(words[i], [](char letter) {
      return letter >= 'a' && letter <= 'z';
    });
    if (!is_plain || words[i - 1].starts_with('-')) continue;
    program += ' ' + words[i];
    ++taken;
  }
  return program;
}

std::string path_of(const Stack& stack) {
  auto path = program_of(stack);
  for (const auto& frame : stack.frames) {
    if (frame.is_users) path += '\n' + line_of(frame);
  }
  return path;
}

}  // namespace misfire
