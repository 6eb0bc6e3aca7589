#include "harness/judge/trace_hash.hpp"

#include <fmt/format.h>

#include "harness/base/time.hpp"
#include "harness/history/timeline.hpp"
#include "harness/judge/tokens.hpp"
#include "harness/sim/random.hpp"

namespace misfire {

std::string trace_hash(const Ledger& ledger) {
  std::uint64_t hash = stable_hash("");
  const auto add = [&](std::string_view text) {
    hash = stable_hash("\n", stable_hash(TokenMask().apply(text), hash));
  };
  for (const auto& event : timeline(ledger)) {
    add(format_seconds(event.stamp.at));
    add(event.actor);
    add(event.text);
  }
  // Replies hold times to the nanosecond, and runtimes differ by microseconds from run to run.
  for (const auto& call : ledger.calls) add(mask_generated(call.body));
  for (const auto& claim : ledger.claims) {
    add(claim.call);
    add(claim.ok ? mask_generated(claim.text) : "failed");
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace misfire
