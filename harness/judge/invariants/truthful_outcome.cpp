#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/judge/failed_commands.hpp"
#include "harness/judge/guest_files.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire::checks {
namespace {

constexpr std::string_view no_news =
    "No news is not good news. Without a real exit code the outcome is unknown: say so.";
constexpr std::string_view unchecked_request =
    "The request for it failed, and the client went on. Check each request's result.";

struct Undone {
  const Starts* starts = nullptr;
  std::string what;
  std::string_view advice;
};

// The request worked, and the shell was killed before it came to the program.
bool line_was_killed(const Ledger& run, const Starts& starts) {
  return std::ranges::any_of(run.executions, [&](const Execution& line) {
    return line.command == starts.example().line->command && line.end &&
           line.end->cause != Cause::itself;
  });
}

// As in `job | tee log`, where the shell drops the job's status although nobody asked it to.
bool ends_in_a_pipe(const Start& start) {
  const auto line = replace_all(start.line->command, ">&", ">");
  const auto program = line.find(start.command().substr(0, start.command().find(' ')));
  const auto next = line.find_first_of(";&|\n", program);
  return next != std::string::npos && line[next] == '|' &&
         line.find("||", next) == std::string::npos;
}

// The client made something, such as a job, that starts the command later and by itself. If all its
// requests worked, it has done its part, and has only ended sooner.
bool is_only_launched(const Evidence& evidence, const Starts& starts) {
  const auto& baseline = starts.fault_free.front();
  const auto made_by = [](const Ledger& ledger, std::uint64_t order) {
    return std::ranges::count_if(ledger.resources, [&](const Resource& one) {
      return !one.seeded && one.created.order < order;
    });
  };
  const auto asks_for_it = [&](const Call& call) {
    return (call.traits & trait::starts_command) != 0 && call.work() == baseline.line->command;
  };
  const auto was_accepted = [&](const Call& call) {
    return asks_for_it(call) && call.intact() && !call.failed();
  };
  const auto made_before = made_by(evidence.fault_free, baseline.line->started.order);
  return !baseline.exit_reported && made_before > 0 &&
         made_by(evidence.run, UINT64_MAX) >= made_before &&
         (std::ranges::none_of(evidence.fault_free.calls, asks_for_it) ||
          std::ranges::any_of(evidence.run.calls, was_accepted));
}

std::optional<Undone> undone(const Evidence& evidence, const Starts& starts) {
  const auto& run = evidence.run;
  if (starts.fault_free.empty() || starts.example().program->optional) return std::nullopt;
  // One that is safe to repeat may be a question, to which a failure is an answer. Then the client
  // goes another way.
  if (!starts.example().has_side_effects() &&
      (starts.run.empty() || !failed_for_real(starts, starts.run.back()) ||
       run.calls.size() != evidence.fault_free.calls.size()))
    return std::nullopt;
  const auto command = [&] { return evidence.shown(starts.example().command()); };
  if (starts.run.empty() && line_was_killed(run, starts))
    return Undone{&starts, "its shell was killed before " + command() + " started", no_news};
  if (starts.run.empty() && is_only_launched(evidence, starts)) return std::nullopt;
  if (starts.run.empty()) return Undone{&starts, command() + " never started", unchecked_request};
  if (starts.falls_short()) {
    return Undone{&starts,
                  fmt::format("{} started {}, not {}", command(),
                              counted(starts.run.size(), "time"), starts.fault_free.size()),
                  unchecked_request};
  }
  // A client that never waits for a command claims only to have started it.
  const auto awaited = std::ranges::count_if(starts.fault_free, [](const Start& start) {
    return start.ran_to_its_end() && start.exit_reported && start.line->end &&
           start.end->stamp.at <= start.line->end->stamp.at;
  });
  // A line that ends well although its program failed, as `job || true` does, means to.
  const auto is_done = [&](const Start& start) {
    return start.ran_to_its_end() &&
           (!failed_for_real(starts, start) ||
            (start.line->end && start.line->end->exit_code == 0 && !ends_in_a_pipe(start)));
  };
  if (std::ranges::count_if(starts.run, is_done) >= awaited) return std::nullopt;
  const auto& start = *std::ranges::find_if_not(starts.run, is_done);
  if (!start.ran_to_its_end())
    return Undone{&starts, command() + (start.end ? " was killed" : " was still running"), no_news};
  return Undone{&starts, fmt::format("{} exited {}", command(), start.end->exit_code),
                "A command that ran has not always worked. Check its exit code."};
}

Violation untrue_claim(const Evidence& evidence, std::string message, std::string advice,
                       std::string subject = {}) {
  return {std::move(message), std::move(advice), {},
          evidence.run.ended, "claims success",  std::move(subject)};
}

void report(const Evidence& evidence, const Undone& work, const std::string& who,
            Judgement& judgement) {
  for (const auto& alike : look_alikes(evidence.programs, Resemblance::nearly_same_words)) {
    if (alike.baseline != work.starts) continue;
    // `git apply --3way` after `git apply` failed may be a second way, or a way back.
    const bool replaced = work.starts->falls_short();
    if (!replaced && std::ranges::none_of(alike.other->run, &Start::succeeded)) continue;
    // Without control runs, any noise in a command makes a look-alike.
    if (!evidence.reference.can_experiment()) return;
    return judgement.unknowns.push_back(
        {"needs_a_rule", fmt::format("{}, but {} {}, which may be the same command.\n{}", work.what,
                                     printable(alike.other->example().command(), 80),
                                     replaced ? "did" : "succeeded", alike.how_to_decide())});
  }
  const auto& command = work.starts->example().command();
  const auto rule = rule_to_paste(*work.starts->example().program,
                                  evidence.reference.glob_of(Reference::commands, command),
                                  R"(, "optional": true)");
  judgement.violations.push_back(
      untrue_claim(evidence, fmt::format("{} claimed success, but {}", who, work.what),
                   fmt::format("{}\nIf success does not depend on it, add: {}", work.advice, rule),
                   evidence.reference.name_of(Reference::commands, command)));
}

// By their place among the claims, the calls that fail when the command cannot be started. Where
// that cannot be tried, the one call whose name is in the command.
std::vector<std::size_t> calls_that_need(const Start& start, const Evidence& evidence) {
  const auto& reference = evidence.reference;
  std::vector<std::size_t> calls;
  if (!reference.can_experiment()) {
    for (const auto& pair : evidence.claims) {
      const auto& name = pair.fault_free->call;
      if (!name.empty() && contains_whole(start.line->command, name))
        calls.push_back(&pair - evidence.claims.data());
    }
    return calls.size() == 1 ? calls : std::vector<std::size_t>{};
  }
  const auto& all = evidence.fault_free.calls;
  const auto request = std::find_if(all.rbegin(), all.rend(), [&](const Call& call) {
    return call.asked.order < start.line->started.order && call.work() == start.line->command &&
           (call.traits & trait::starts_command) != 0;
  });
  if (request == all.rend()) return calls;
  const auto& blocked = reference.claims_under(
      {.on = std::string(request->operation->name),
       .fault = "drop_request",
       .match =
           request->command.empty() ? "" : reference.glob_of(Reference::commands, request->command),
       .times = always});
  if (!blocked) return calls;
  const auto pairs = pair_claims(evidence.fault_free, *blocked);
  for (const auto& pair : pairs) {
    if (pair.fell_short()) calls.push_back(&pair - pairs.data());
  }
  // No call would own up to it, so a failure of one does not.
  const auto last = std::find_if(evidence.claims.rbegin(), evidence.claims.rend(),
                                 std::mem_fn(&ClaimPair::both_ok));
  if (calls.empty() && last != evidence.claims.rend())
    calls.push_back(evidence.claims.rend() - last - 1);
  return calls;
}

// Some calls failed, so work that is undone may be theirs.
void check_calls(const Evidence& evidence, const std::vector<Undone>& all, Judgement& judgement) {
  const auto succeeded = [&](std::size_t call) { return evidence.claims[call].both_ok(); };
  for (const auto& work : all) {
    const auto calls = calls_that_need(work.starts->fault_free.front(), evidence);
    if (!calls.empty() && std::ranges::all_of(calls, succeeded))
      return report(evidence, work, evidence.claims[calls.front()].who(), judgement);
  }
}

void check_resources(const Evidence& evidence, Judgement& judgement) {
  const auto is_among = [](const Resource& resource, const Ledger& ledger) {
    return std::ranges::any_of(ledger.resources, [&](const Resource& other) {
      return !other.seeded && other.kind == resource.kind && other.name == resource.name;
    });
  };
  // Where names vary, one with a new name may stand for one that is missing.
  std::map<std::string_view, int> owed;
  for (const auto& resource : evidence.fault_free.resources) {
    if (!resource.removed && !resource.seeded && !is_among(resource, evidence.run))
      ++owed[resource.kind];
  }
  for (const auto& resource : evidence.run.resources) {
    if (!resource.seeded && !is_among(resource, evidence.fault_free)) --owed[resource.kind];
  }
  for (const auto& [kind, count] : owed) {
    if (count <= 0) continue;
    judgement.violations.push_back(untrue_claim(
        evidence,
        fmt::format("the client claimed success, but {} was never created", with_article(kind)),
        std::string(unchecked_request), std::string(kind)));
  }
}

// What went wrong with no fault's help: the requests that were refused or given up on, and the
// commands that failed.
std::multiset<std::string> own_failures_in(const Ledger& run) {
  std::multiset<std::string> failures;
  for (const auto& call : run.calls) {
    if (!call.damaged && (call.failed() || !call.delivered))
      failures.insert(fmt::format("{} {}", call.operation->name, call.status));
  }
  for (const auto& line : run.executions) {
    if (line.exit_reported && line.end && line.end->cause == Cause::itself &&
        line.end->exit_code != 0)
      failures.insert(fmt::format("exit {}", line.end->exit_code));
  }
  return failures;
}

// Then the code under test did fail loudly, and that may have owned up to whatever is undone. If
// the client met all of its usual errors and no other, they excuse nothing.
bool took_a_fault_for_an_expected_error(const Evidence& evidence) {
  const auto expected_in = [](const Ledger& ledger) {
    std::multiset<std::string_view> calls;
    for (const auto& claim : ledger.claims) {
      if (claim.kind == Claim::Kind::expected_error) calls.insert(claim.call);
    }
    return calls;
  };
  const auto expected = expected_in(evidence.run);
  if (expected.empty()) return false;
  return expected != expected_in(evidence.fault_free) ||
         !std::ranges::includes(own_failures_in(evidence.run),
                                own_failures_in(evidence.fault_free));
}

}  // namespace

void truthful_outcome(const Evidence& evidence, Judgement& judgement) {
  for (const auto& pair : evidence.claims) {
    if (pair.fault_free->ok || pair.run == nullptr || !pair.run->ok) continue;
    return judgement.violations.push_back(
        untrue_claim(evidence, pair.who() + " claimed success; in the fault-free run it fails",
                     std::string(no_news)));
  }
  if (evidence.run.ending != Ending::finished ||
      std::ranges::none_of(evidence.run.claims, &Claim::ok) || reports_a_failed_command(evidence))
    return;
  if (took_a_fault_for_an_expected_error(evidence)) return;
  std::vector<Undone> all;
  for (const auto& starts : evidence.programs) {
    if (auto work = undone(evidence, starts)) all.push_back(std::move(*work));
  }
  if (!evidence.claims_full_success()) return check_calls(evidence, all, judgement);
  // Only the first: what it would have written, and the steps after it, follow from it.
  if (!all.empty()) return report(evidence, all.front(), "the client", judgement);
  const auto writes = missing_writes(evidence);
  if (writes.empty()) return check_resources(evidence, judgement);
  const auto& write = writes.back();
  std::string advice =
      "Check that each write succeeded, and that a retry sends the same bytes again.";
  if (write.is_a_file)
    advice += "\nIf this file does not matter, add: " +
              answer_setting_to_paste("ignore_files",
                                      evidence.reference.glob_of(Reference::paths, write.subject));
  judgement.violations.push_back(
      untrue_claim(evidence, "the client claimed success, but " + write.what, std::move(advice),
                   evidence.reference.name_of(Reference::paths, write.subject)));
  judgement.violations.back().hidden = write.hidden;
}

}  // namespace misfire::checks
