#include "fakes/guest/rules/command.hpp"

#include <algorithm>
#include <utility>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

std::string_view program_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Splits on spaces and removes quotes. Nothing if the script has any other shell grammar.
Words simple_words(std::string_view script) {
  constexpr std::size_t typical_count = 4;
  Words words;
  words.reserve(typical_count);
  bool in_word = false;
  char quote = 0;
  for (const char letter : script) {
    const auto is = [&](auto... letters) { return ((letter == letters) || ...); };
    if (quote != '\'' && is('$', '`', '\\')) return {};
    if (quote == 0 && is(';', '&', '|', '<', '>', '(', ')', '*', '?', '\n')) return {};
    if (quote == 0 && is(' ', '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && is('\'', '"')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) words.clear();
  return words;
}

// How many leading words belong to `sudo`.
std::size_t sudo_length(const Words& words) {
  const auto sudo = parse_sudo(words);
  return sudo && sudo->length < words.size() ? sudo->length : 0;
}

// For a line that needs a shell, and so has no words.
std::string_view without_sudo(std::string_view script) {
  constexpr std::size_t longest_options = 256;
  if (!script.starts_with("sudo ")) return script;
  for (auto end = script.find(' '); end < longest_options; end = script.find(' ', end + 1)) {
    const auto words = simple_words(script.substr(0, end));
    const auto rest = trim(script.substr(end));
    const auto sudo = parse_sudo(words);
    if (sudo && sudo->length == words.size() && !rest.starts_with('-')) return rest;
  }
  return script;
}

const std::string* shell_script(const Words& words) {
  if (words.empty() || !is_shell(program_name(words[0]))) return nullptr;
  for (std::size_t i = 1; i + 1 < words.size() && words[i].starts_with('-'); ++i) {
    if (!words[i].starts_with("--") && contains(words[i], "c")) return &words[i + 1];
  }
  return nullptr;
}

Command from_script(std::string_view script) {
  script = trim(script);
  return {std::string(script), simple_words(script)};
}

Command peeled(Command command, int wrappers = 0) {
  constexpr int most_wrappers = 16;
  for (; wrappers < most_wrappers; ++wrappers) {
    auto& words = command.words;
    if (const auto length = sudo_length(words)) {
      words.erase(words.begin(), words.begin() + static_cast<long>(length));
      command.text = with_spaces(words);
    } else if (const auto* script = shell_script(words)) {
      command = from_script(*script);
    } else {
      break;
    }
  }
  if (command.words.empty() && command.text.starts_with("sudo "))
    command.text = std::string(without_sudo(command.text));
  return command;
}

}  // namespace

bool is_shell(std::string_view name) {
  return name == "sh" || name == "bash" || name == "ash" || name == "dash" || name == "zsh";
}

std::optional<Sudo> parse_sudo(const Words& words) {
  if (words.empty() || program_name(words[0]) != "sudo") return std::nullopt;
  static const auto long_with_values = split(
      "--chdir --chroot --close-from --command-timeout --group --host --other-user --prompt --role "
      "--type --user",
      ' ');
  Sudo sudo;
  while (sudo.length < words.size() && words[sudo.length].starts_with('-')) {
    const std::string_view word = words[sudo.length++];
    if (word == "--") break;
    const bool is_long = word.starts_with("--");
    // Where the option that has a value ends, and its value may begin.
    const auto end = is_long ? word.find('=') : word.find_first_of("CDRTUghprtu");
    const auto name = word.substr(0, end);
    sudo.wants_a_shell |= is_long ? name == "--login" || name == "--shell"
                                  : name.find_first_of("is") != std::string_view::npos;
    if (is_long ? std::ranges::count(long_with_values, name) == 0 : end == std::string_view::npos)
      continue;
    const bool is_attached = is_long ? end != std::string_view::npos : end + 1 < word.size();
    const auto next = is_attached ? words.size() : sudo.length++;
    if (is_long ? name != "--user" : word[end] != 'u') continue;
    if (is_attached) sudo.user = word.substr(end + 1);
    if (next < words.size()) sudo.user = words[next];
  }
  return sudo;
}

std::string with_spaces(const Words& words) {
  std::string text;
  for (const auto& word : words) {
    if (&word != &words.front()) text += ' ';
    text += word;
  }
  return text;
}

Command parse_command(const Words& argv) {
  // Most are `sh -c`, whose own words need not be copied and joined.
  if (const auto* script = shell_script(argv)) return peeled(from_script(*script), 1);
  return peeled({with_spaces(argv), argv});
}

Command parse_shell_command(std::string_view script) {
  return peeled(from_script(script));
}

}  // namespace misfire
