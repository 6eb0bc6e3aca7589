// For rapidcheck: generators of fault plans and workloads.
#pragma once

#include <rapidcheck.h>

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include "misfire/harness.hpp"
#include "misfire/workload.hpp"

namespace misfire {

namespace detail {

template <class T>
rc::Gen<std::vector<T>> one_to(std::size_t most, const rc::Gen<T>& item) {
  const auto list = rc::gen::nonEmpty(rc::gen::container<std::vector<T>>(item));
  // `nonEmpty` raises the size each time that it has to try again.
  return rc::gen::map(rc::gen::resize(static_cast<int>(most), list), [most](std::vector<T> items) {
    items.resize(std::min(items.size(), most));
    return items;
  });
}

}  // namespace detail

/// Draws, inside a property, a plan of one to `most_faults` fair faults that all fire. It shrinks
/// towards fewer and likelier faults. This is no `rc::Gen`, because rapidcheck would go on using
/// one while it shrinks, after `harness` is gone.
inline Plan draw_plan(const Harness& harness, std::size_t most_faults = 3) {
  const auto choice = rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, 1 << 20));
  auto plan = harness.pick(*detail::one_to(most_faults, choice).as("choices"));
  for (const auto& fault : plan) RC_LOG() << fault << '\n';
  return plan;
}

/// The same, but each fault that breaks a reply off does so at a drawn offset below `most_bytes`.
/// One may then miss, or land where the protocol hides the loss. `require_not_broken` allows for
/// that.
inline Plan draw_plan_with_offsets(const Harness& harness, std::size_t most_faults,
                                   int most_bytes) {
  auto plan = draw_plan(harness, most_faults);
  for (auto& fault : plan) {
    const bool breaks_off = fault.fault == "cut" || fault.fault == "end_early";
    if (!breaks_off && fault.fault != "exit_minus_one") continue;
    const std::int64_t offset =
        *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, most_bytes)).as("offset");
    fault.with.erase("after_frames");
    fault.with[breaks_off ? "after_bytes" : "keep_bytes"] = offset;
  }
  return plan;
}

/// A workload that only reads a history of one to `most_records` lines.
inline rc::Gen<Workload> histories(std::size_t most_records = 8) {
  const auto record = rc::gen::map(
      rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()),
      [](std::uint32_t id) { return "{\"id\":" + std::to_string(id) + ",\"by\":\"Zoë\"}"; });
  return rc::gen::map(detail::one_to(most_records, record), [](std::vector<std::string> history) {
    return Workload{{}, std::move(history)};
  });
}

/// One to `most_jobs` different commands, some of which overlap in time.
inline rc::Gen<Workload> workloads(std::size_t most_jobs = 4) {
  using std::chrono::milliseconds;
  const auto line =
      rc::gen::element<std::string>("ok\n", "{\"n\":1}\n", "naïve → 三\n", "\n", "no line end");
  const auto time = rc::gen::map(rc::gen::element(0, 0, 10, 500, 1000, 7000),
                                 [](int ms) { return Duration(milliseconds(ms)); });
  const auto job = rc::gen::build<Job>(
      rc::gen::set(&Job::output,
                   rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(line))),
      rc::gen::set(&Job::takes, time), rc::gen::set(&Job::starts, time),
      rc::gen::set(&Job::repeatable,
                   rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<bool>())));
  return rc::gen::map(detail::one_to(most_jobs, job), [](std::vector<Job> jobs) {
    for (std::size_t i = 0; i < jobs.size(); ++i)
      jobs[i].command = "./job " + std::to_string(i + 1);
    return Workload{std::move(jobs)};
  });
}

/// Fails the current property, with the findings, unless the verdict is a pass.
inline void require(const Result& result) {
  if (!result.passed()) RC_FAIL('\n' + result.text);
}

/// Fails the current property if `invariant` broke where the client could have noticed. Discards
/// the case if nothing was proved.
inline void require_not_broken(const Result& result, std::string_view invariant) {
  const auto* finding = result.find(invariant);
  RC_PRE(result.verdict != Verdict::inconclusive && (finding == nullptr || !finding->hidden));
  if (finding != nullptr) RC_FAIL('\n' + result.text);
}

}  // namespace misfire
