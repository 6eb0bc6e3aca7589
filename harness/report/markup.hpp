// Reports in XML and HTML, and for GitHub Actions. Whatever a client or scenario said stays text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire {

// Safe in an element or a quoted attribute, whatever the bytes. Line ends are kept.
std::string escape_markup(std::string_view text);

// A case for each cause that is not expected, and one for each scenario that has none.
std::string junit_report(const std::vector<Outcome>& outcomes);
// One page with no scripts and no links to anything outside it.
std::string html_report(const std::vector<Outcome>& outcomes);

// `client` is the words after --, which place a finding that has no site.
std::string github_annotations(const Outcome& outcome, std::span<const std::string> client);
std::string github_summary(const std::vector<Outcome>& outcomes);

}  // namespace misfire
