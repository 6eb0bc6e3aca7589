#include "tests/fuzz/stored_files.hpp"

#include <fstream>

#include "fakes/routes/openapi.hpp"
#include "harness/base/input_error.hpp"
#include "harness/report/json.hpp"
#include "scenarios/format/known.hpp"
#include "scenarios/format/read_report.hpp"
#include "scenarios/format/scenario.hpp"
#include "tests/fuzz/targets.hpp"

namespace misfire::fuzz {
namespace {

std::string file_with(std::string_view bytes) {
  auto path = unused_path("input");
  std::ofstream(path) << bytes;
  return path;
}

// Accepted findings must be saved in a form that opens again.
void accept_all(const std::vector<Outcome>& outcomes, KnownFindings& known,
                const std::string& path) {
  for (auto outcome : outcomes) {
    known.apply(outcome);
    known.accept(outcome);
  }
  try {
    known.save();
  } catch (const InputError&) {
    return;  // It has comments.
  }
  const KnownFindings saved(path, /*may_be_new=*/false);
}

}  // namespace

// One that is accepted must merge, and the result must be a report again.
bool shard_report(std::string_view bytes) {
  std::vector<Outcome> outcomes;
  try {
    outcomes = read_report(file_with(bytes));
  } catch (const InputError&) {
    return false;
  }
  for (auto& outcome : outcomes) {
    hide_secrets(outcome, Secrets({"API_KEY=migrate"}));
    merge_shard(outcome, Outcome(outcome));
    outcome.shard = {};
  }
  write_every_report(outcomes);
  read_report(file_with(json_report(outcomes)));
  const auto path = unused_path("known");
  KnownFindings known(path, /*may_be_new=*/true);
  accept_all(outcomes, known, path);
  return true;
}

bool known_findings(std::string_view bytes) {
  static const auto outcomes = read_report("tests/fuzz/inputs/report/sites");
  const auto path = file_with(bytes);
  std::optional<KnownFindings> known;
  try {
    known.emplace(path, /*may_be_new=*/false);
  } catch (const InputError&) {
    return false;
  }
  accept_all(outcomes, *known, path);
  return true;
}

// The routes that it drafts must make a valid scenario.
bool openapi(std::string_view bytes) {
  Tree routes;
  try {
    routes = routes_from_openapi(file_with(bytes));
  } catch (const InputError&) {
    return false;
  }
  parse_scenario("the draft", Tree{{"misfire", 1}, {"world", {{"routes", routes}}}}.dump());
  return true;
}

}  // namespace misfire::fuzz
