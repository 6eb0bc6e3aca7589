// The JSON report, and the JSON forms that it shares with scenario files.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire {

// The version of the scenario and report formats.
inline constexpr int format_version = 1;

nlohmann::ordered_json to_json(const Value& value);
nlohmann::ordered_json to_json(const Plan& plan);
nlohmann::ordered_json to_json(const std::vector<Event>& events);
// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const nlohmann::ordered_json& document);

// Fail outweighs inconclusive, which outweighs pass.
Verdict overall_verdict(const std::vector<Outcome>& outcomes);
std::string json_report(const std::vector<Outcome>& outcomes, bool verbose = false);

}  // namespace misfire
