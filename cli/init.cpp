#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/load.hpp"
#include "cli/starter.hpp"
#include "fakes/routes/openapi.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/warm/child_process.hpp"
#include "harness/judge/baseline_checks.hpp"
#include "harness/report/terminal.hpp"
#include "harness/search/trials.hpp"
#include "scenarios/format/secret_references.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

// Returns whether the run was as good as it could be.
bool comment_on(const Ledger& run, const Scenario& scenario, const Secrets& secrets) {
  const bool is_fit = run.touched_a_fake() && run.inconclusive_reasons.empty();
  if (!is_fit) {
    for (const auto& reason : baseline_problems(run, scenario.rules, variables_of(scenario.world)))
      fmt::print("Not proved: {}\n", secrets.hide(reason.text));
  } else if (run.ending != Ending::finished || !std::ranges::all_of(run.claims, &Claim::ok)) {
    fmt::print(
        "The client did not succeed ({}). Fill in what it needed, and check will show what it "
        "needs next.\n",
        printable(secrets.hide(run.end_reason)));
  }
  return is_fit;
}

}  // namespace

int init(const Options& options, const std::atomic<bool>& interrupted) {
  const auto routes =
      options.openapi.empty() ? Tree::array() : routes_from_openapi(options.openapi);
  const fs::path out = options.out;
  const bool names_the_file = named_like_a_scenario(out);
  const auto folder = fs::absolute(names_the_file ? out.parent_path() / "." : out);
  if (names_the_file && fs::exists(fs::symlink_status(out)))
    throw InputError(
        fmt::format("{} is already there, and init never replaces a file", out.string()));
  if (options.client.empty() && !options.upstreams.empty())
    throw InputError("name the client to record after --");

  auto scenario =
      parse_scenario("the draft", Tree{{"misfire", 1}, {"world", {{"routes", routes}}}}.dump(), {},
                     surroundings_of(options));
  auto keys = Tree::object();
  std::optional<Trials> trials;
  try {
    if (!options.client.empty()) {
      apply_options(options, scenario);
      keys["client"] = options.client;
      if (const auto home = fs::relative(".", folder); home != ".") keys["workdir"] = home.string();
      trials.emplace(Experiment{scenario.world.providers,
                                child_process(scenario.program),
                                {},
                                {},
                                0,
                                {&interrupted},
                                secrets_of(scenario)});
    }
  } catch (const Interrupted&) {
    return exit_status::inconclusive;
  }
  const auto* run = trials ? &trials->fault_free() : nullptr;
  const auto secrets = trials ? trials->reference().secrets() : Secrets();
  const bool is_fit = run == nullptr || comment_on(*run, scenario, secrets);
  refer_to_secrets(keys, secrets);
  const auto text = starter_scenario(scenario, run, secrets, keys, routes);
  if (names_the_file) write_file(out, text);
  const auto file = (names_the_file ? out : save_new_file(out, "misfire", text)).lexically_normal();
  fmt::print("Wrote {}. Read it through, and then: misfire check {}\n", printable(file.string()),
             printable(shell_quoted(file.string())));
  return is_fit ? exit_status::pass : exit_status::inconclusive;
}

}  // namespace misfire
