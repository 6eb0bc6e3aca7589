// Outcomes as text. The program and the test helpers print the same thing.
#pragma once

#include <string>

#include "harness/judge/outcome.hpp"

namespace misfire {

std::string_view to_string(Verdict verdict);

std::string replay_command(const Finding& finding);
std::string render(const Finding& finding);
std::string render(const Outcome& outcome, bool expected_findings_too = false);

// `text` as one word of a shell command.
std::string shell_quoted(std::string_view text);

}  // namespace misfire
