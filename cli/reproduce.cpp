#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/load.hpp"
#include "cli/progress.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/findings/blame.hpp"
#include "harness/history/describe.hpp"
#include "harness/history/frames.hpp"
#include "harness/report/terminal.hpp"
#include "scenarios/format/save.hpp"
#include "scenarios/import/error_match.hpp"
#include "scenarios/import/evidence.hpp"
#include "scenarios/runner/runner.hpp"

namespace misfire {
namespace {

constexpr std::size_t error_size_limit = std::size_t{1} << 20;
constexpr std::size_t most_saved = 10;
constexpr std::size_t most_near_misses = 3;

struct Explanation {
  Likeness likeness;
  Rank rank;
  Plan plan;
  std::size_t closeness = 0;  // Of its last fault's request to the error's frames.
  std::set<std::string> broken{};
  std::set<std::string> other_faults{};

  bool is_nearer_than(const Explanation& other) const {
    const auto nearness = [](const Explanation& one) {
      return std::tuple(one.likeness.has_the_same_message, one.likeness.shared_words,
                        one.likeness.shared, one.closeness);
    };
    return std::pair(nearness(other), rank) < std::pair(nearness(*this), other.rank);
  }

  // One that a client can tell from this one only by looking afterwards is another story.
  auto story() const {
    return std::tuple(plan.back().on, plan.back().match, took_effect(plan.back()), broken);
  }
};

std::string printed_in(const Ledger& run) {
  constexpr std::size_t longest = 16384;
  auto text = run.output;
  for (const auto& claim : run.claims) {
    if (claim.ok || !claim.call.empty())
      text += '\n' + claim.text.substr(claim.text.size() - std::min(claim.text.size(), longest));
  }
  // The first line keeps a client's NUL bytes from passing for a file in UTF-16.
  return replace_all(concat({"\n", text, "\n", run.error_output}), std::string_view("\0", 1), " ");
}

void print_difference(std::string_view margin, const Likeness& likeness) {
  if (!likeness.difference.empty())
    fmt::print("{}Differs: {}\n", margin, printable(likeness.difference, 400));
}

Secrets with_those_in(const std::string& evidence, const Secrets& secrets) {
  SecretList more;
  note_text(evidence, more);
  return secrets.with(std::move(more));
}

class Reproducer {
 public:
  Reproducer(const std::string& evidence, const Reference& reference)
      : matcher_(evidence, printed_in(reference.fault_free())),
        reference_(reference),
        secrets_(with_those_in(evidence, reference.secrets())) {}

  std::size_t closeness_of(const Fault& fault) const {
    const auto* fault_free = reference_.control(Control::stacks);
    const auto* call = fault_free == nullptr ? nullptr : first_target(fault, *fault_free);
    return call == nullptr || !call->stack ? 0 : matcher_.closeness_of(*call->stack);
  }

  std::set<int> statuses() const { return matcher_.statuses(); }

  void consider(const Trial& trial, const Rank& rank) {
    Explanation found{matcher_.compare(printed_in(trial.ledger), trial.ledger.ids), rank,
                      trial.ledger.plan};
    const auto secrets = secrets_.with(secrets_in(trial.ledger));
    found.likeness.headline = secrets.hide(found.likeness.headline);
    found.likeness.difference = secrets.hide(found.likeness.difference);
    for (const auto& violation : trial.judgement.violations)
      found.broken.insert(violation.invariant);
    found.closeness = closeness_of(found.plan.back());
    if (found.likeness.is_the_same) return same_.push_back(std::move(found));
    if (found.likeness.headline.empty()) return;
    const auto [known, is_new] = others_.emplace(found.likeness.headline, found);
    if (found.is_nearer_than(known->second)) known->second = std::move(found);
  }

  // Those that account for the most of the evidence, each story once, and each seen again cold.
  std::vector<Explanation> confirmed(const Trials& trials) {
    const auto fit = [](const Explanation& one) {
      return std::pair(one.likeness.shared, one.likeness.has_the_same_line_numbers);
    };
    std::ranges::sort(same_, [&](const Explanation& one, const Explanation& other) {
      return std::tuple(fit(other), one.plan.size(), other.closeness, one.broken.empty(),
                        one.rank) < std::tuple(fit(one), other.plan.size(), one.closeness,
                                               other.broken.empty(), other.rank);
    });
    std::vector<Explanation> kept;
    for (const auto& found : same_) {
      if (!kept.empty() && (fit(found) != fit(kept[0]) || found.plan.size() > kept[0].plan.size()))
        break;
      const auto told = std::ranges::find(kept, found.story(), &Explanation::story);
      if (told != kept.end()) {
        if (found.plan.back().fault != told->plan.back().fault)
          told->other_faults.insert(found.plan.back().fault);
      } else if (kept.size() == most_saved) {
        ++left_out_;
      } else if (const auto again = trials.run(found.plan).ledger;
                 matcher_.compare(printed_in(again), again.ids).is_the_same) {
        kept.push_back(found);
      }
    }
    return kept;
  }

  std::size_t left_out() const { return left_out_; }

  void print_nearest() const {
    std::vector<const Explanation*> nearest;
    for (const auto& [headline, other] : others_) nearest.push_back(&other);
    std::ranges::sort(nearest, [](auto* one, auto* other) { return one->is_nearer_than(*other); });
    nearest.resize(std::min(nearest.size(), most_near_misses));
    fmt::print("{}", nearest.empty() ? "The client printed no error under any fault.\n"
                                     : "The nearest:\n");
    for (const auto* other : nearest) {
      fmt::print("  {}\n    under {}\n", printable(other->likeness.headline, 300),
                 printable(secrets_.hide(describe(other->plan)), 300));
      print_difference("    ", other->likeness);
    }
  }

 private:
  ErrorMatcher matcher_;
  const Reference& reference_;
  Secrets secrets_;
  std::vector<Explanation> same_;
  std::map<std::string, Explanation> others_;  // By headline.
  std::size_t left_out_ = 0;
};

// Gives it the code that makes each request, so that its saved file survives an edit.
void aim_by_site(Finding& finding, const Plan& plan, const Trials& trials) {
  if (trials.reference().control(Control::stacks) == nullptr) return;
  const auto run = trials.run_with_stacks(plan).ledger;
  finding.origins = origins_in(run, trials.reference(), 0);
  const auto firing = std::ranges::find(run.firings, plan.size() - 1, &Firing::fault);
  const auto* stack = firing == run.firings.end() ? nullptr : attempt_hit_by(*firing, run).stack();
  if (stack != nullptr) finding.site = users_frames(*stack).front();
}

void tell_and_save(const Explanation& found, std::size_t number, const Scenario& scenario,
                   const Trials& trials, const Options& options, const Secrets& secrets) {
  auto plan = found.plan;
  for (auto& fault : plan) fault.match = secrets.hide_in_glob(fault.match);
  const auto& fault = found.plan.back();
  const auto effect = took_effect(fault) ? "took effect" : "did not take effect";
  fmt::print("{}. {}\n   The request {}. {}\n", number, printable(describe(plan), 300), effect,
             found.broken.empty() ? "No invariant breaks."
                                  : fmt::format("It breaks {}.", fmt::join(found.broken, " and ")));
  if (!found.other_faults.empty())
    fmt::print("   The same under: {}\n", fmt::join(found.other_faults, ", "));
  Finding saved{{.message = fmt::format("The request {}, and the client prints: {}", effect,
                                        printable(found.likeness.headline)),
                 .invariant = "reproduced"},
                plan,
                {},
                {}};
  aim_by_site(saved, found.plan, trials);
  if (const auto& site = saved.site)
    fmt::print("   The request is made at {}, in {}.\n", printable(line_of(*site)),
               printable(site->function));
  print_difference("   ", found.likeness);
  saved.replay = save_finding(scenario, saved, secrets, options.out).string();
  saved.replay_flags = replay_flags(options);
  fmt::print("   Replay: {} --verbose\n\n",
             printable(secrets.hide(replay_command(saved)), SIZE_MAX));
}

std::string read_error_file(const std::string& file) {
  const auto bytes = read_file(file, error_size_limit);
  try {
    auto text = importer::plain_text(bytes);
    if (trim(text).empty()) throw InputError("it is empty");
    return text;
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use {}: {}", printable(file), error.what()));
  }
}

}  // namespace

int reproduce(const Options& options, const std::atomic<bool>& interrupted) try {
  const auto evidence = read_error_file(options.error_file);
  const auto scenarios = load_scenarios(options);
  if (scenarios.size() > 1)
    throw InputError("reproduce takes one scenario, and that is a folder of several");
  const auto& scenario = scenarios.front();
  std::optional<Progress> progress(std::in_place, options.budget);
  const Stop stop{&interrupted, progress->deadline()};
  Runner runner(scenario, subject_of(scenario, stop), stop);
  Reproducer reproducer(evidence, runner.trials().reference());
  auto search = search_options(options, scenario, *progress);
  // It happened, so no fault is too rare, and the error may name any one command.
  search.faults.all = true;
  search.faults.grouping = RequestClasses::Grouping::by_subject;
  search.faults.more_statuses = reproducer.statuses();
  search.priority = std::bind_front(&Reproducer::closeness_of, &reproducer);
  search.on_trial = std::bind_front(&Reproducer::consider, &reproducer);
  const auto outcome = runner.check(search);
  progress.reset();
  if (!outcome.coverage) {
    fmt::print("{}", render(outcome));
    return exit_status::inconclusive;
  }
  const auto found = reproducer.confirmed(runner.trials());
  const Secrets secrets(outcome.secrets);
  for (const auto& one : found)
    tell_and_save(one, &one - found.data() + 1, scenario, runner.trials(), options, secrets);
  const auto tried = counted(outcome.coverage->plans, "plan") +
                     (outcome.coverage->complete ? "" : " of a search that was cut short");
  if (!found.empty()) {
    fmt::print("REPRODUCED  in {}, among {}{}\n", counted(found.size(), "way"), tried,
               reproducer.left_out() == 0
                   ? ""
                   : fmt::format("; {} more were not saved", reproducer.left_out()));
    return exit_status::pass;
  }
  reproducer.print_nearest();
  fmt::print(
      "NOT REPRODUCED  none of {} makes the client print this error. --depth 2 tries every pair of "
      "faults\n",
      tried);
  return exit_status::inconclusive;
} catch (const OutOfTime&) {
  fmt::print("NOT REPRODUCED  the budget ran out\n");
  return exit_status::inconclusive;
} catch (const Interrupted&) {
  return exit_status::inconclusive;
}

}  // namespace misfire
