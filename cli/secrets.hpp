// Keeps credentials and environment values out of what misfire prints or writes.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/judge/outcome.hpp"
#include "harness/service/message.hpp"

namespace misfire {

class Secrets {
 public:
  // Those in misfire's own environment and in the scenario's, and each NAME=VALUE that a run has
  // seen.
  Secrets(const Fields& environment, const std::set<std::string>& seen);

  // Also hides what has the shape of a credential.
  std::string hide(std::string text) const;

  static constexpr std::string_view hidden = "<hidden>";

 private:
  void add(std::string_view name, std::string_view value);

  std::vector<std::string> values_;    // Longest first.
  std::set<std::string> assignments_;  // NAME=VALUE, for values too short to hide everywhere.
};

// In its answers, and with `everywhere` in all else that people read of it.
void hide_secrets(Outcome& outcome, const Fields& environment, bool everywhere);

}  // namespace misfire
