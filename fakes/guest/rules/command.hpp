// A command as rules and the ledger know it: with `sudo` and `sh -c` peeled off.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace misfire {

using Words = std::vector<std::string>;

struct Command {
  std::string text;
  // No words if the text needs a shell: `echo a >> log` must not pass for the harmless `echo`.
  Words words;
};

struct Sudo {
  std::size_t length = 1;  // In words, with its options. One too many if the last lacks its value.
  std::string user = "root";
  bool wants_a_shell = false;
};

// Nothing if the first word is not `sudo`.
std::optional<Sudo> parse_sudo(const Words& words);
std::string with_spaces(const Words& words);
Command parse_command(const Words& argv);
Command parse_shell_command(std::string_view script);
bool is_shell(std::string_view name);

}  // namespace misfire
