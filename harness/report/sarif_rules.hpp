// The help that a SARIF viewer shows for each kind of result.
#pragma once

#include <string>
#include <string_view>

namespace misfire {

inline constexpr std::string_view unmet_expectation_rule = "unmet_expectation";

struct RuleHelp {
  std::string title;
  std::string help;
};

// `rule` names a mistake, an invariant or the rule above.
RuleHelp help_for_rule(std::string_view rule);

}  // namespace misfire
