#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/load.hpp"
#include "cli/publisher.hpp"
#include "cli/report_paths.hpp"
#include "cli/test_results.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"

namespace misfire {
namespace {

suite::SuiteResult search(const Scenario& scenario, const Options& options,
                          const std::atomic<bool>& interrupted) {
  Progress progress(options.budget);
  const auto search = search_options(options, scenario, progress);
  const auto cut_short = [&](Remark why) {
    suite::SuiteResult result{{.name = scenario.name, .shard = search.shard}};
    result.whole.inconclusive_reasons.insert(std::move(why));
    return result;
  };
  auto runner = options;
  runner.client = scenario.program.argv;
  try {
    return suite::search_suite(scenario, {search,
                                          {&interrupted, progress.deadline()},
                                          [&](Scenario& own) { apply_options(runner, own); }});
  } catch (const OutOfTime&) {
    return cut_short({"nothing_tried", "the budget ran out before any fault was tried"});
  } catch (const Interrupted&) {
    return cut_short({"interrupted", "the run was interrupted"});
  }
}

}  // namespace

int test_suite(const Options& options, const std::atomic<bool>& interrupted) {
  Publisher publisher(options);
  const auto scenarios = load_scenarios(options);
  if (scenarios.size() > 1)
    throw InputError("a suite takes one scenario, and that folder has more");
  check_report_paths(options, scenarios);
  auto result = search(scenarios[0], options, interrupted);
  publisher.mark_known(result.whole);
  publisher.save(result.whole, [&](const Finding& finding) -> const Scenario& {
    return result.to_save.at(finding.test);
  });
  if (!options.test_results.empty())
    write_file(options.test_results, test_results(result, options.verbose));
  publisher.add(std::move(result.whole));
  return publisher.finish();
}

}  // namespace misfire
