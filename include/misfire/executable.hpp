// Clients that run in a process of their own, with real sockets, timers and threads.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

namespace misfire {

/// Any program, as `misfire check` would run it: `Executable{{"python3", "client.py"}}`.
struct Executable {
  std::vector<std::string> command;
  std::string folder = ".";
  std::map<std::string, std::string> environment{};
  std::vector<std::string> sources{};  ///< Code that counts as yours, besides the project's.
};

namespace detail {

using Function = std::string (*)(const std::string& input);

std::size_t add_function(Function function);
Executable executable_for(std::size_t function, const std::string& input);

template <class Lambda>
inline const std::size_t function_number =
    add_function([](const std::string& input) -> std::string { return Lambda{}(input); });

}  // namespace detail

/// This program, started again to do nothing but call `function(input)`. What that returns is the
/// answer, and an exception is a loud failure. It is a lambda that captures nothing, because the
/// new process has none of this one's variables.
template <class Lambda>
Executable in_own_process(Lambda /*function*/, const std::string& input = "") {
  static_assert(std::is_empty_v<Lambda>,
                "give a lambda that captures nothing, and pass values in `input`");
  return detail::executable_for(detail::function_number<Lambda>, input);
}

/// Never returns in a process that `in_own_process` started. With misfire/gtest.hpp it is called
/// for you. Otherwise call it first in `main`.
void run_function_if_asked();

}  // namespace misfire
