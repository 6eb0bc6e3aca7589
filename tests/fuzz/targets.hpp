// Everything that misfire parses, as functions of bytes. Each returns for any input, having refused
// a bad one in the proper way. An exception, a crash or a sanitizer's report is a bug.
#pragma once

#include <string_view>
#include <vector>

namespace misfire::fuzz {

struct Target {
  std::string_view name;  // Also its folder in tests/fuzz/inputs.
  // Returns whether the input was understood, so that a sample cannot rot unnoticed.
  bool (*run)(std::string_view bytes);
};

const std::vector<Target>& targets();

// See conversation.cpp.
bool converse(std::string_view provider, std::string_view script);

}  // namespace misfire::fuzz
