// Outcomes as text. The program and the test helpers print the same thing.
#pragma once

#include <string>

#include "harness/report/finding_text.hpp"

namespace misfire {

std::string_view to_string(Verdict verdict);

struct Detail {
  bool expected_findings = false;
  bool transcripts = false;
};
// The report in parts, so that a test plugin can choose among them by their codes.
std::vector<Remark> sections_of(const Outcome& outcome, Detail detail = {});
std::string render(const Outcome& outcome, Detail detail = {});

}  // namespace misfire
