// Compares an answer with the fault-free one. docs/judge.md gives the rules.
#pragma once

#include <string>
#include <vector>

#include "harness/judge/answer_model.hpp"
#include "harness/judge/sources.hpp"

namespace misfire {

struct AnswerDifference {
  // From the mildest to the worst.
  enum class Kind {
    none,
    log_output,  // Only the client's own words differ, such as "retrying".
    moved,       // It comes from something that was still changing, and that was read whole.
    unknown,     // The client's words, or data: no experiment could tell.
    wrong,
  };
  Kind kind = Kind::none;
  std::vector<std::string> missing{};  // Apart from noise, as is `extra`.
  std::vector<std::string> extra{};
  bool repeats_data = false;
  bool lacks_own_words = false;    // A missing line is no data.
  std::optional<Source> unread{};  // Something that it depends on, and that never arrived whole.
};

// With `only_data`, nothing that the client says in its own words matters, as in a log file.
AnswerDifference compare_answers(const Evidence& evidence, const AnswerOf& answer_of,
                                 bool only_data = false);

// The differing lines, marked "-" and "+", shortened for a report.
std::vector<std::string> describe(const AnswerDifference& difference);
// A glob on the lines that differ, for `answer.ignore`.
std::string glob_for(const AnswerDifference& difference);

}  // namespace misfire
