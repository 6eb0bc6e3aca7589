// A Dockerfile's own quoting and variables, which are a little of a shell's.
#pragma once

#include "fakes/guest/rules/command.hpp"

namespace misfire::docker::builder {

// Splits at blanks outside quotes. The quotes and escapes stay.
Words split_words(std::string_view text, char escape);

struct Expander {
  // Removes quotes and escapes, and fills in variables. Throws HttpError or NotModelled.
  std::string operator()(std::string_view word) const;

  Words variables;  // NAME=VALUE. The first of a name counts.
  char escape = '\\';
};

}  // namespace misfire::docker::builder
