#pragma once

#include <filesystem>

#include "harness/findings/outcome.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

// "at_most_once-sandbox.exec-lose_reply"
std::string name_of(const Finding& finding);

// Writes `finding` as a scenario in `folder`, and returns its path. It has no `expect.violates`:
// it fails until the bug is fixed, and is then the regression test.
std::filesystem::path save_finding(const Scenario& scenario, const Finding& finding,
                                   const Secrets& secrets, const std::filesystem::path& folder);

}  // namespace misfire
