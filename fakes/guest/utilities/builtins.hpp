// What the shell shares with the utilities.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "fakes/guest/kernel/process.hpp"

namespace misfire::guest {

// The shell in whose process a built-in runs.
struct CallingShell {
  std::string prefix{};  // The start of the shell's messages: "bash: line 3: ".
  // For `printf -v NAME` and `test -v NAME`.
  std::function<void(const std::string& name, std::string value)> assign{};
  std::function<bool(const std::string& name)> is_set{};
  bool echo_escapes = false;  // As in dash, `echo` needs no -e and knows only -n.
};

// echo, printf, test, [, pwd, kill, true and false. pwd reads PWD from the process's environment.
bool is_builtin_utility(std::string_view name);
// `words` starts with one of those names. For kill, the shell has replaced %1 by a pid.
Task<int> run_builtin_utility(Process& process, Words words, CallingShell shell);

// The operators of `test`, for [[ ]]. Nothing if it is not one of them.
std::optional<bool> test_unary(Process& process, std::string_view operation,
                               const std::string& operand);
// -nt, -ot and -ef.
std::optional<bool> test_files(Process& process, const std::string& left,
                               std::string_view operation, const std::string& right);

// From "TERM", "sigterm" or "15".
std::optional<int> parse_signal(std::string_view text);
std::string_view signal_name(int signal);  // "TERM", and "EXIT" for 0. Empty if there is none.

// As `printf %q` writes it.
std::string shell_quoted(std::string_view text);

}  // namespace misfire::guest
