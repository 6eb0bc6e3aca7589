// Compares two answers, allowing for what may rightly differ between runs.
#pragma once

#include <string>
#include <vector>

#include "harness/judge/invariant.hpp"

namespace misfire {

struct AnswerDifference {
  enum class Kind {
    none,
    chatter,     // Only added lines in the client's own words, such as "retrying".
    unknowable,  // Derived from something that was still changing, and that it read whole.
    wrong,
  };
  Kind kind = Kind::none;
  std::vector<std::string> missing{};
  std::vector<std::string> extra{};
  bool reordered = false;
};

AnswerDifference compare_answers(const Evidence& evidence, const std::string& fault_free,
                                 const std::string& answer);

// The differing lines, marked "-" and "+", shortened for a report.
std::vector<std::string> describe(const AnswerDifference& difference);

}  // namespace misfire
