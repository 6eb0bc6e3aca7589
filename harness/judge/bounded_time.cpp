#include "harness/judge/invariant.hpp"

namespace misfire::checks {

std::optional<Violation> bounded_time(const Evidence& evidence, Warnings& /*warnings*/) {
  const auto& run = evidence.run;
  if (run.ending == Ending::finished) return std::nullopt;
  const bool hung = run.ending == Ending::hung;
  return Violation{"the client " + run.last_words,
                   hung ? "Give every call a deadline, reading the body included."
                        : "Cap the attempts or the total time.\nIf it would have ended, raise "
                          "\"limits\" in a scenario.",
                   {},
                   run.ended,
                   hung ? "never ends" : "stopped here"};
}

}  // namespace misfire::checks
