// Where in the repository a report points to.
#pragma once

#include <span>
#include <string>

#include "harness/findings/outcome.hpp"

namespace misfire {

struct SourcePlace {
  std::string file;  // From the project's root. Empty if there is no file to point to.
  int line = 0;      // 0 for the whole file.

  auto operator<=>(const SourcePlace&) const = default;
};

// The scenario's file, or else the file of the project that the `client` after -- names.
SourcePlace place_of(const Outcome& outcome, std::span<const std::string> client);
// Its site, or else the place of its outcome, or else its saved file.
SourcePlace place_of(const Finding& finding, const Outcome& outcome,
                     std::span<const std::string> client);
// Of "deploy.py:12", and of "deploy.py:12 in main".
SourcePlace place_named(std::string_view text);

}  // namespace misfire
