// The report in SARIF 2.1.0, which code scanning services and editors read.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire {

// A result for each cause. One with no site is placed by `client`, the words after --.
std::string sarif_report(const std::vector<Outcome>& outcomes, std::span<const std::string> client,
                         std::string_view version);

}  // namespace misfire
