#include "scenarios/suite/runners/command_line.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <cstdio>
#include <system_error>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/process/claims.hpp"
#include "harness/report/finding_text.hpp"

namespace misfire::suite {

std::string tool_of(const std::string& word) {
  return std::filesystem::path(word).filename();
}

bool fits(const std::string& text, const std::string& whole_pattern) {
  return RE2::FullMatch(text, whole_pattern);
}

std::vector<Argument> arguments_in(Words::const_iterator begin, Words::const_iterator end,
                                   const std::string& takes_a_value) {
  std::vector<Argument> arguments;
  bool are_flags_over = false;
  for (auto word = begin; word != end; ++word) {
    const auto equals = word->find('=');
    if (are_flags_over || !word->starts_with('-')) {
      arguments.push_back({"", *word, {*word}});
    } else if (equals != std::string::npos) {
      arguments.push_back({word->substr(0, equals), word->substr(equals + 1), {*word}});
    } else if (word + 1 != end && fits(*word, takes_a_value)) {
      arguments.push_back({word[0], word[1], {word[0], word[1]}});
      ++word;
    } else {
      arguments.push_back({*word, "", {*word}});
      are_flags_over = *word == "--";
    }
  }
  return arguments;
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

std::string output_of(const Words& command, const std::filesystem::path& folder) {
  const auto line = fmt::format("cd {} && exec {} </dev/null",
                                shell_quoted(absolute(folder).string()), shell_line(command));
  auto* pipe = popen(line.c_str(), "re");  // NOLINT(cert-env33-c): each word is quoted.
  if (pipe == nullptr) throw std::system_error(errno, std::generic_category(), command[0]);
  std::string output;
  std::array<char, 1 << 16> block{};
  while (const auto size = std::fread(block.data(), 1, block.size(), pipe))
    output.append(block.data(), size);
  if (const int status = pclose(pipe); status != 0) {
    throw InputError(fmt::format("{} ended with {}", printable(shell_line(command), 400),
                                 describe_status(status)));
  }
  return output;
}

}  // namespace misfire::suite
