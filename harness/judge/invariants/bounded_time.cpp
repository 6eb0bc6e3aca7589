#include "harness/judge/invariant.hpp"

namespace misfire::checks {

void bounded_time(const Evidence& evidence, Judgement& judgement) {
  const auto& run = evidence.run;
  if (run.ending == Ending::finished) return;
  const bool hung = run.ending == Ending::hung;
  judgement.violations.push_back(
      {"the client " + run.end_reason,
       hung ? "Give every call a deadline, reading the body included."
            : "Cap the attempts or the total time.\nIf it would have ended, add: "
              R"("limits": {"time": "720h", "requests": 100000})",
       {},
       run.ended,
       hung ? "never ends" : "stopped here"});
}

}  // namespace misfire::checks
