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

}  // namespace misfire
