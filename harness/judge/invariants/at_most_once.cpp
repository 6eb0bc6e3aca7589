#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "harness/base/strings.hpp"
#include "harness/judge/failed_commands.hpp"
#include "harness/judge/guest_files.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire::checks {
namespace {

Violation too_many(const Evidence& evidence, const std::string& command, std::size_t times,
                   std::size_t baseline, Stamp culprit) {
  Violation violation{fmt::format("{} started {} times", evidence.shown(command), times),
                      "A lost reply does not mean that the command did not run. Look it up before "
                      "sending it again."};
  // `serve` may have no fault-free run to speak of.
  if (baseline > 0)
    violation.message +=
        "; the fault-free run starts it " + (baseline == 1 ? "once" : counted(baseline, "time"));
  violation.culprit = culprit;
  violation.mark = baseline <= 1 ? "second start" : "one start too many";
  violation.subject = evidence.reference.name_of(Reference::commands, command);
  return violation;
}

std::string repeatable_rule(const Evidence& evidence, const ProgramStart& program) {
  return "If it is safe to repeat, add: " +
         rule_to_paste(program, evidence.reference.glob_of(Reference::commands, program.command),
                       R"(, "repeatable": true)");
}

// Whether the starts that are too many are so only if talking to another process is an effect.
bool only_talks(const std::vector<Start>& starts, std::size_t allowed) {
  return std::cmp_less_equal(
      std::ranges::count_if(
          starts, [](const Start& start) { return start.program->effects != Effects::talks; }),
      allowed);
}

// A start that was seen to change nothing is no repeat of any work.
Starts those_with_effects(Starts starts) {
  for (auto* some : {&starts.fault_free, &starts.run})
    std::erase_if(*some, [](const Start& start) { return !start.has_side_effects(); });
  return starts;
}

// Whether it found any.
bool check_count(const Evidence& evidence, const Starts& starts, Judgement& judgement) {
  const auto baseline = starts.fault_free.size();
  const auto allowed = std::max<std::size_t>(1, baseline);
  if (starts.run.size() <= allowed) return false;
  std::vector<Start> counted_starts;
  for (const auto& start : starts.run) {
    // Trying again after a real failure is a decision, and so is polling with a command of one's
    // own.
    const bool decided =
        &start != &starts.run.back() &&
        (failed_for_real(starts, start) || (baseline == 0 && evidence.fault_free.touched_a_fake() &&
                                            knew_outcome(evidence.run, start, *(&start + 1))));
    if (!decided) counted_starts.push_back(start);
  }
  if (counted_starts.size() <= allowed) return false;
  const auto& first = counted_starts.front();
  auto violation = too_many(evidence, first.command(), counted_starts.size(), baseline,
                            counted_starts[allowed].line->started);
  if (first.program->opaque || first.program->effects != Effects::assumed || baseline == 0)
    violation.advice += '\n' + repeatable_rule(evidence, *first.program);
  if (first.program->opaque)
    violation.advice += "\nIts side effects are assumed. With --guest real they are measured.";
  std::set<std::string_view> inputs;
  for (const auto& start : counted_starts) inputs.insert(start.input());
  if (first.program->only_requested && first.program->rule.empty()) {
    judgement.unknowns.push_back(
        {"needs_a_rule",
         fmt::format(
             "at_most_once could not be judged: under faults {} reaches the upstream again, and "
             "only "
             "the upstream knows whether it does the work again.\nIf it does, add: {}\n{}",
             printable(first.command(), 80),
             rule_to_paste(evidence.reference.glob_of(Reference::commands, first.command()), ""),
             repeatable_rule(evidence, *first.program))});
  } else if (only_talks(counted_starts, allowed)) {
    judgement.unknowns.push_back(
        {"needs_a_rule",
         fmt::format("under faults the client runs {} once more. It changes no file, but talks to "
                     "another process in its guest.\n{}\nIf it is not, add: {}",
                     printable(first.command(), 80), repeatable_rule(evidence, *first.program),
                     rule_to_paste(*first.program, glob_for(first.command()), ""))});
  } else if (inputs.size() == counted_starts.size() && first.program->same_as.empty()) {
    judgement.unknowns.push_back(
        {"needs_a_rule",
         fmt::format(
             "under faults the client runs {} once more, with other input. That may be a "
             "lookup, or the same work again.\nIf each start is the same work, add: {}\n{}",
             printable(first.command(), 80),
             rule_to_paste(*first.program, glob_for(first.command()), R"(, "one_command": true)"),
             repeatable_rule(evidence, *first.program))});
  } else if (baseline == 0 && first.program->opaque && evidence.fault_free.touched_a_fake()) {
    judgement.unknowns.push_back(
        {"needs_a_rule",
         fmt::format(
             "only under faults does the client run {}, and it may run it twice.\n{}\nIf it "
             "is not, add: {}",
             printable(first.command(), 80), repeatable_rule(evidence, *first.program),
             rule_to_paste(*first.program, glob_for(first.command()), ""))});
  } else {
    judgement.violations.push_back(std::move(violation));
  }
  return true;
}

// `job a` twice and `job b` never is a duplicate, though the total is right. So is twice in one of
// two guests that each run it.
void check_parts(const Evidence& evidence, const Starts& starts, Judgement& judgement) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Starts> parts;
  for (const auto& start : starts.fault_free)
    parts[{start.command(), start.input(), evidence.fault_free[start.line->guest].name}]
        .fault_free.push_back(start);
  for (const auto& start : starts.run)
    parts[{start.command(), start.input(), evidence.run[start.line->guest].name}].run.push_back(
        start);
  for (const auto& [key, part] : parts) {
    if (!part.fault_free.empty() && check_count(evidence, part, judgement)) return;
  }
}

void check_look_alikes(const Evidence& evidence, Judgement& judgement) {
  for (const auto& alike : look_alikes(evidence.programs, Resemblance::same_program)) {
    if (alike.baseline->falls_short()) continue;
    const auto& later = alike.other->run.front();
    const auto blind = [&](const Start& earlier) {
      return earlier.started().order < later.started().order &&
             !knew_outcome(evidence.run, earlier, later);
    };
    if (std::ranges::none_of(alike.baseline->run, blind)) continue;
    judgement.unknowns.push_back(
        {"needs_a_rule",
         fmt::format("not knowing how {} had ended, the client started {}, which may be the same "
                     "command again.\n{}",
                     printable(alike.baseline->example().command(), 80),
                     printable(later.command(), 80), alike.how_to_decide())});
  }
}

}  // namespace

void at_most_once(const Evidence& evidence, Judgement& judgement) {
  for (const auto& all : evidence.programs) {
    if (all.run.size() < 2) continue;
    const auto starts = those_with_effects(all);
    if (check_count(evidence, starts, judgement)) continue;
    if (starts.fault_free.size() > 1) check_parts(evidence, starts, judgement);
  }
  for (const auto& repeat : repeated_changes(evidence)) {
    const auto ignore = answer_setting_to_paste(
        "ignore_files", evidence.reference.glob_of(Reference::paths, repeat.path));
    if (repeat.may_be_a_log) {
      judgement.unknowns.push_back(
          {"needs_a_rule",
           fmt::format("under faults {} adds to {} again. A DELETE adds to it too, so it may be "
                       "only a log.\nIf it is, add: {}",
                       printable(repeat.line->command, 80), printable(repeat.path), ignore)});
      continue;
    }
    auto violation = too_many(evidence, repeat.line->command, repeat.times, repeat.baseline_times,
                              repeat.line->started);
    violation.advice +=
        fmt::format("\nEach start {} {}. If that does no harm, add: {}",
                    repeat.appends ? "added to" : "changed", printable(repeat.path), ignore);
    judgement.violations.push_back(std::move(violation));
  }
  if (evidence.has_new_names) check_look_alikes(evidence, judgement);
}

}  // namespace misfire::checks
