#include "harness/judge/trace_hash.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/time.hpp"
#include "harness/history/timeline.hpp"
#include "harness/judge/words.hpp"
#include "harness/sim/random.hpp"

namespace misfire {

namespace {

// Leaves out runs of hexadecimal digits that are long or stand between hyphens, as a random id's
// do. No verdict depends on this: it only keeps a hash stable where a client's randomness is not
// seeded.
std::string without_ids(std::string_view text) {
  std::string kept;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    // One token at a time, since a list of them can be sixteen times the size of the text.
    for (end = at + 1; end < text.size() && is_word(text.substr(at)) && is_word(text.substr(end));)
      ++end;
    const auto token = text.substr(at, end - at);
    const bool hyphenated = at > 0 && end < text.size() && text[at - 1] == '-' && text[end] == '-';
    const bool is_id = token.size() >= (hyphenated ? 4 : 8) &&
                       token.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    kept += is_id ? "<id>" : token;
  }
  return kept;
}

// An id in an answer may be data, so it is left out only if the fault-free answers were seen to
// vary.
bool answers_are_steady(const Ledger& ledger, const Reference* reference) {
  const auto has_an_id = [](const Claim& claim) {
    return claim.ok && without_ids(claim.text) != claim.text;
  };
  if (reference == nullptr || std::ranges::none_of(ledger.claims, has_an_id)) return false;
  const auto* again = reference->control(Control::again);
  return again != nullptr && std::ranges::equal(again->claims, reference->fault_free().claims, {},
                                                &Claim::text, &Claim::text);
}

}  // namespace

std::string trace_hash(const Ledger& ledger, const Reference* reference) {
  std::uint64_t hash = stable_hash("");
  const auto add = [&](std::string_view text) {
    hash = stable_hash("\n", stable_hash(without_ids(text), hash));
  };
  Duration last{};
  for (const auto& event : timeline(ledger)) {
    // A replayed run has no guard.
    if (event.actor == "guard") continue;
    // The JVM takes up to 0.3 s to exit, as its threads happen to stand.
    const bool is_prompt_end = event.stamp.order == ledger.ended.order &&
                               event.stamp.at - last < std::chrono::milliseconds(500);
    if (!is_prompt_end) last = event.stamp.at;
    add(format_seconds(last));
    add(event.actor);
    add(event.text);
  }
  // Replies hold times to the nanosecond, and runtimes differ by microseconds from run to run.
  for (const auto& call : ledger.calls) add(call.body);
  const bool is_steady = answers_are_steady(ledger, reference);
  for (const auto& claim : ledger.claims) {
    add(claim.call);
    add(claim.ok ? claim.text : "failed");
    if (claim.ok && is_steady) hash = stable_hash(claim.text, hash);
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace misfire
