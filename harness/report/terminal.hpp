// Outcomes as text. The program and the test helpers print the same thing.
#pragma once

#include <string>

#include "harness/findings/outcome.hpp"

namespace misfire {

std::string_view to_string(Verdict verdict);

std::string replay_command(const Finding& finding);
std::string render(const Finding& finding, bool verbose = false);
struct Detail {
  bool expected_findings = false;
  bool transcripts = false;
};
// The report in parts, so that a test plugin can choose among them by their codes.
std::vector<Remark> sections_of(const Outcome& outcome, Detail detail = {});
std::string render(const Outcome& outcome, Detail detail = {});
// An id of 32 hexadecimal digits or more keeps its first 12.
std::string with_short_ids(std::string_view text);

// `text` as one word of a shell command.
std::string shell_quoted(std::string_view text);

}  // namespace misfire
