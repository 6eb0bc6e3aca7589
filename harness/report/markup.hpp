// Reports in XML and HTML, and for GitHub Actions. Whatever a client or scenario said stays text.
#pragma once

#include <string>
#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire {

// Safe in an element or a quoted attribute, whatever the bytes. Line ends are kept.
std::string escape_markup(std::string_view text);

// A case for each finding that is not expected, and one for each scenario that has none.
std::string junit_report(const std::vector<Outcome>& outcomes);
// One page with no scripts and no links to anything.
std::string html_report(const std::vector<Outcome>& outcomes);

std::string github_annotations(const Outcome& outcome);
std::string github_summary(const std::vector<Outcome>& outcomes);

}  // namespace misfire
