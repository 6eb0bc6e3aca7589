#include "scenarios/suite/runners/scripted_runner.hpp"

#include <fmt/format.h>

#include "fakes/kit/document.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/judge/baseline_checks.hpp"
#include "harness/report/json.hpp"

namespace misfire::suite {

ScriptedRunner::ScriptedRunner(Program runner, RunOnce run, const Fields& files)
    : runner_(std::move(runner)), run_(std::move(run)) {
  for (const auto& [path, text] : files) write_file(folder() + '/' + path, text);
}

Listing ScriptedRunner::list() const {
  const auto run = run_(program_for({}, runner_));
  Listing listing;
  for (const auto& reason : run.inconclusive_reasons) listing.problems.push_back(reason.text);
  // With no claim of the adapter's, the runner's exit is the only one.
  if (run.claims.empty() || (run.claims[0].call.empty() && !run.claims[0].ok)) {
    throw InputError(with_last_lines("the runner could not list its tests: " + run.end_reason,
                                     run.output + run.error_output));
  }
  for (const auto& claim : run.claims) {
    if (!claim.ok) listing.problems.push_back(with_last_lines(claim.call, claim.text));
    if (!claim.ok || claim.call.empty()) continue;
    const auto about = Tree::parse(claim.text);
    listing.tests.push_back({claim.call, about.at("group"), about.at("shares"),
                             about.value("scenario", ""), about.value("scenario_file", ""),
                             about.value("opts_out", false), about.value("has_own_faults", false),
                             about.value("expects_failure", false)});
  }
  return listing;
}

Program ScriptedRunner::program_for(const Job& job, Program settings) const {
  const auto file = fmt::format("{}/job-{}.json", folder(), ++jobs_);
  write_file(file, to_text({{"tests", job.tests},
                            {"wants_report", job.wants_report},
                            {"has_own_faults", job.has_own_faults}}));
  settings.environment.emplace_back("MISFIRE_JOB", file);
  // A test that chooses its own faults starts a server for them.
  settings.environment.emplace_back("MISFIRE", std::filesystem::read_symlink("/proc/self/exe"));
  settings.own_files = folder_;
  load_adapter(job, settings);
  return settings;
}

}  // namespace misfire::suite
