// Everything that misfire parses, as functions of bytes. Each returns for any input, having refused
// a bad one in the proper way. An exception, a crash or a sanitizer's report is a bug.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire::fuzz {

struct Target {
  std::string_view name;  // Also its folder in tests/fuzz/inputs.
  // Returns whether the input was understood, so that a sample cannot rot unnoticed.
  bool (*run)(std::string_view bytes);
};

const std::vector<Target>& targets();

// See conversation.cpp.
bool converse(std::string_view provider, std::string_view script, bool is_upstream = false);

void write_every_report(const std::vector<Outcome>& outcomes);
// In a temporary folder. What an earlier input left under that name is removed.
std::string unused_path(const std::string& name);

}  // namespace misfire::fuzz
