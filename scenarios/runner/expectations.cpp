#include "scenarios/runner/expectations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

std::vector<Duration> attempt_times(const Fault& address, const Ledger& run) {
  std::vector<Duration> times;
  for (const auto& call : run.calls) {
    if (addresses(address, call)) times.push_back(call.asked.at);
  }
  // A refused connection does not say what it was for.
  for (const auto& connect : run.connects) {
    if (connect.refused && connect.provider == Operation{address.on, {}}.provider())
      times.push_back(connect.stamp.at);
  }
  std::ranges::sort(times);
  return times;
}

std::string list_of(const std::vector<Duration>& gaps) {
  std::vector<std::string> texts(gaps.size());
  std::ranges::transform(gaps, texts.begin(), format_seconds);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

void check_attempts(const Attempts& wanted, const Ledger& run, std::vector<std::string>& unmet) {
  const auto times = attempt_times(wanted.address, run);
  if (wanted.count && times.size() != *wanted.count) {
    unmet.push_back(fmt::format("{} was tried {}, not {}", wanted.address.on,
                                counted(times.size(), "time"), *wanted.count));
  }
  std::vector<Duration> gaps;
  for (std::size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i] - times[i - 1]);
  const auto close = [&](Duration a, Duration b) {
    return std::chrono::abs(a - b) <= wanted.within;
  };
  if (wanted.gaps && !std::ranges::equal(gaps, *wanted.gaps, close)) {
    unmet.push_back(fmt::format("the gaps between attempts at {} were {}, not {}",
                                wanted.address.on, list_of(gaps), list_of(*wanted.gaps)));
  }
}

void check_claim(bool ok, const std::string& glob, const Ledger& run,
                 std::vector<std::string>& unmet) {
  if (std::ranges::any_of(run.claims, [&](const Claim& claim) {
        return claim.ok == ok && glob_matches(glob, claim.text);
      })) {
    return;
  }
  const auto actual =
      run.claims.empty()
          ? run.end_reason
          : fmt::format("{} \"{}\"", run.claims.back().ok ? "answered" : "failed with",
                        run.claims.back().text);
  unmet.push_back(fmt::format("the client should {} \"{}\", but it {}", ok ? "answer" : "fail with",
                              printable(glob), printable(actual)));
}

}  // namespace

std::vector<std::string> unmet_expectations(const Expectations& expect, const Ledger& run) {
  std::vector<std::string> unmet;
  for (const auto& attempts : expect.attempts) check_attempts(attempts, run, unmet);
  if (expect.answer) check_claim(true, *expect.answer, run, unmet);
  if (expect.error) check_claim(false, *expect.error, run, unmet);
  return unmet;
}

}  // namespace misfire
