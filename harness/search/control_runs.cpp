#include "harness/search/control_runs.hpp"

#include <algorithm>

#include "harness/judge/evidence.hpp"

namespace misfire {
namespace {

// Every field of the date and the time differs from those of an ordinary run's first minutes.
constexpr Duration another_date = std::chrono::days(441) + std::chrono::hours(17) +
                                  std::chrono::seconds(47 * 60 + 43) +
                                  std::chrono::microseconds(456'789);
// Over a second, so that a duration in whole seconds changes too.
constexpr Duration harmless_delay = std::chrono::milliseconds(1234);

bool ends_alike(const Ledger& baseline, const Ledger& control) {
  const auto same = [](const ClaimPair& pair) {
    return pair.run != nullptr && pair.run->ok == pair.fault_free->ok;
  };
  return control.inconclusive_reasons.empty() && control.ending == baseline.ending &&
         std::ranges::all_of(pair_claims(baseline, control), same);
}

}  // namespace

std::optional<Ledger> make_control_run(Control which, const Ledger& fault_free, std::uint64_t seed,
                                       bool on_real_clock,
                                       const std::function<Ledger(const Conditions&)>& run) {
  Conditions conditions{.seed = seed,
                        .other_data = which == Control::other_data,
                        .no_data = which == Control::no_data,
                        .with_stacks = which == Control::stacks};
  if (which == Control::noise) {
    conditions = {.seed = ~seed, .start = another_date, .pids_after = 4300};
    // On the real clock each delay would really be waited out.
    if (!on_real_clock) conditions.latency = harmless_delay;
  }
  for (;;) {
    auto ledger = run(conditions);
    const bool retried = ledger.programs.size() > fault_free.programs.size() &&
                         conditions.latency > Duration::zero();
    if (conditions.with_stacks &&
        std::ranges::none_of(ledger.calls, [](const Call& call) { return call.stack != nullptr; }))
      return std::nullopt;
    if (ends_alike(fault_free, ledger) && !retried) return ledger;
    // For a client with short timeouts the delays were not harmless.
    if (std::exchange(conditions.latency, {}) == Duration::zero()) return std::nullopt;
  }
}

}  // namespace misfire
