// The client's code that made a request. Only a run that was made for this purpose has stacks, and
// they are in no trace hash.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace misfire {

struct StackFrame {
  std::string file;  // For the user's code, from the project's root.
  int line = 0;
  std::string function{};
  // Tells one call of the function from the next. 0 if the runtime cannot.
  std::uint64_t activation = 0;
  // This line created the task, thread or timer that went on, and may not be waiting for it.
  bool only_started = false;
  bool is_users = false;  // Not a library's.
  std::string code{};     // The line's text, for the user's code.
};

struct Stack {
  // Innermost first. After those of its own process come those that started that process.
  std::vector<StackFrame> frames;
  // These are set if a program that the user's code started made the request, as a CLI does.
  std::vector<std::string> command_line{};
  std::size_t program = 0;  // Counts the programs of a run, from 1.
  std::optional<int> exit_code{};
};

}  // namespace misfire
