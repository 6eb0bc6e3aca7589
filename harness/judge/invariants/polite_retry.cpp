#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire::checks {
namespace {

using namespace std::chrono_literals;

// For each caller. Three or five quick attempts are common and harmless.
constexpr std::size_t most_failures_per_second = 10;

// A new name or id does not make it another request, so the target counts only without a command.
std::string request_key(const Call& call, const Reference& reference) {
  // Another method does: a client may fall back from HEAD to GET.
  return fmt::format("{} {} {}", call.request_line.substr(0, call.request_line.find(' ')),
                     call.operation->name, subject_of(call, reference));
}

std::optional<Violation> hammering(const std::vector<Stamp>& failures, std::size_t callers,
                                   std::string_view what) {
  const auto most = most_failures_per_second * std::max<std::size_t>(1, callers);
  for (std::size_t i = most; i < failures.size(); ++i) {
    if (failures[i].at - failures[i - most].at >= 1s) continue;
    return Violation{fmt::format("{} failed {} times within a second", what, most + 1),
                     "Wait between attempts, and longer each time.",
                     {},
                     failures[i],
                     "hammering"};
  }
  return std::nullopt;
}

// After a 401 or a 403, a request is worth repeating with another token, or once one was asked for.
bool signed_in_again(const Call& refused, const Call& next) {
  if (refused.status != 401 && refused.status != 403) return false;
  return next.credentials != refused.credentials ||
         std::any_of(&refused + 1, &next,
                     [](const Call& between) { return between.intact() && !between.failed(); });
}

// Equal requests may come from several callers, and one that was not told to wait need not. So
// the fault-free count of a request says how many callers there may be, and a request is early
// only if every one of them is still waiting.
std::optional<Violation> early_retry(const std::vector<const Call*>& calls, std::size_t callers) {
  std::multiset<Duration> free_from;
  for (std::size_t i = 0; i < std::max<std::size_t>(1, callers); ++i) free_from.insert(0s);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto* call = calls[i];
    const auto earliest = *free_from.begin();
    if (earliest == Duration::max()) {
      return Violation{
          fmt::format("{} was sent again after a permanent error", call->operation->name),
          "Retry only what is transient: a lost connection, 408, 429 or 5xx.",
          {},
          call->asked,
          "pointless retry"};
    }
    // Timers in real runtimes round to the millisecond and may fire just short of it.
    if (call->asked.at + 5ms < earliest) {
      return Violation{
          fmt::format("{} was sent again {} before its Retry-After was over", call->operation->name,
                      format_seconds(earliest - call->asked.at)),
          "Wait as long as Retry-After says.",
          {},
          call->asked,
          "too early"};
    }
    free_from.erase(free_from.begin());
    const bool told = call->answered && call->delivered;
    if (told && call->permanent_error && call->status >= 400 &&
        (i + 1 == calls.size() || !signed_in_again(*call, *calls[i + 1]))) {
      free_from.insert(Duration::max());
    } else if (told && call->retry_after) {
      free_from.insert(call->asked.at + *call->retry_after);
    } else if (call->failed() || free_from.empty() || *free_from.begin() > call->asked.at) {
      free_from.insert(0s);
    }
  }
  return std::nullopt;
}

// Equal requests may come from many callers, or from one that gives up at its first error and never
// makes the others. An error that nobody should retry shows how many there are.
std::size_t callers_that_go_on(const Call& call, std::size_t most, const Reference& reference) {
  const Fault for_good{.on = std::string(call.operation->name),
                       .fault = "error",
                       .match = call.command.empty()
                                    ? reference.glob_of(call.operation->name, call.target)
                                    : reference.glob_of(Reference::commands, call.command),
                       .times = always,
                       .with = {{"status", 400}}};
  const auto run = reference.rerun({for_good}, /*without_data=*/false);
  return run ? std::min(most, run->firings.size()) : most;
}

std::optional<Violation> impolite_retry(const Evidence& evidence) {
  const auto& run = evidence.run;
  std::map<std::string_view, std::vector<Stamp>> refusals;
  for (const auto& connect : run.connects) {
    if (connect.refused) refusals[connect.provider].push_back(connect.stamp);
  }
  for (const auto& [provider, stamps] : refusals) {
    const auto what = fmt::format("connecting to {}", provider);
    if (auto violation = hammering(stamps, evidence.fault_free.calls.size(), what))
      return violation;
  }

  const auto damaged = static_cast<std::size_t>(std::ranges::count_if(run.calls, &Call::damaged));
  const auto orders_a_wait = [](const Call& call) {
    return call.permanent_error || call.retry_after;
  };
  if (damaged <= most_failures_per_second && std::ranges::none_of(run.calls, orders_a_wait)) {
    return std::nullopt;
  }
  std::map<std::string, std::size_t> baseline;
  std::map<std::string_view, std::size_t> by_operation;
  std::size_t busiest = 0;
  for (const auto& call : evidence.fault_free.calls) {
    ++baseline[request_key(call, evidence.reference)];
    busiest = std::max(busiest, ++by_operation[call.operation->name]);
  }
  std::map<std::string, std::vector<const Call*>> attempts;
  for (const auto& call : run.calls)
    attempts[request_key(call, evidence.reference)].push_back(&call);
  for (const auto& [key, calls] : attempts) {
    // A true 404 while waiting for something to appear is polling, so only faults count.
    std::vector<Stamp> failures;
    for (const auto* call : calls) {
      if (call->damaged) failures.push_back(call->asked);
    }
    // Any caller may need a lookup that the fault-free run never made.
    const auto callers = baseline.contains(key) ? baseline[key] : busiest;
    if (auto violation = early_retry(calls, callers)) return violation;
    const auto& name = calls[0]->operation->name;
    if (auto violation = hammering(failures, callers, name)) return violation;
    if (callers == 1 || !hammering(failures, 1, name)) continue;
    if (auto violation =
            hammering(failures, callers_that_go_on(*calls[0], callers, evidence.reference), name))
      return violation;
  }
  return std::nullopt;
}

}  // namespace

void polite_retry(const Evidence& evidence, Judgement& judgement) {
  if (auto violation = impolite_retry(evidence))
    judgement.violations.push_back(std::move(*violation));
}

}  // namespace misfire::checks
