// Reading a runner's command line, and running its tools.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace misfire::suite {

using Words = std::vector<std::string>;

// "pytest" for "venv/bin/pytest".
std::string tool_of(const std::string& word);
bool fits(const std::string& text, const std::string& whole_pattern);

// A flag with its value, however that is written, or a word that is no flag.
struct Argument {
  std::string flag;
  std::string value;
  Words words;
};

// `takes_a_value` is a regular expression for flags. Nothing after `--` is a flag.
std::vector<Argument> arguments_in(Words::const_iterator begin, Words::const_iterator end,
                                   const std::string& takes_a_value);
void append(Words& words, const Words& more);

// Runs it outside misfire, with its errors shown. Throws InputError if it fails.
std::string output_of(const Words& command, const std::filesystem::path& folder);

}  // namespace misfire::suite
