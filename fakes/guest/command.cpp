#include "fakes/guest/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <utility>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

std::string_view program_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Splits on spaces and removes quotes. Nothing if the script has any other shell grammar.
Words simple_words(std::string_view script) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (const char letter : script) {
    const std::string_view one(&letter, 1);
    if ((quote != '\'' && contains("$`\\", one)) || (quote == 0 && contains(";&|<>()*?\n", one))) {
      return {};
    }
    if (quote == 0 && contains(" \t", one)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && contains("'\"", one)) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  return quote == 0 ? words : Words{};
}

// How many leading words belong to `sudo`.
std::size_t sudo_length(const Words& words) {
  if (words.empty() || program_name(words[0]) != "sudo") return 0;
  std::size_t length = 1;
  while (length < words.size() && words[length].starts_with('-')) {
    length += words[length] == "-u" || words[length] == "-g" ? 2 : 1;
  }
  return length < words.size() ? length : 0;
}

std::optional<std::string> shell_script(const Words& words) {
  if (words.empty()) return std::nullopt;
  const auto shell = program_name(words[0]);
  if (shell != "sh" && shell != "bash" && shell != "ash" && shell != "dash" && shell != "zsh") {
    return std::nullopt;
  }
  for (std::size_t i = 1; i + 1 < words.size() && words[i].starts_with('-'); ++i) {
    if (!words[i].starts_with("--") && contains(words[i], "c")) return words[i + 1];
  }
  return std::nullopt;
}

Command from_script(std::string_view script) {
  return {std::string(trim(script)), simple_words(trim(script))};
}

Command peeled(Command command) {
  constexpr int most_wrappers = 16;
  for (int wrappers = 0; wrappers < most_wrappers; ++wrappers) {
    auto& words = command.words;
    if (const auto length = sudo_length(words)) {
      words.erase(words.begin(), words.begin() + static_cast<long>(length));
      command.text = fmt::format("{}", fmt::join(words, " "));
    } else if (const auto script = shell_script(words)) {
      command = from_script(*script);
    } else {
      break;
    }
  }
  if (command.words.empty() && command.text.starts_with("sudo ")) command.text.erase(0, 5);
  return command;
}

}  // namespace

Command parse_command(Words argv) {
  return peeled({fmt::format("{}", fmt::join(argv, " ")), std::move(argv)});
}

Command parse_shell_command(std::string_view script) {
  return peeled(from_script(script));
}

}  // namespace misfire
