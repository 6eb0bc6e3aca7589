#include <fmt/format.h>

#include "harness/base/strings.hpp"
#include "harness/judge/answers.hpp"
#include "harness/judge/comparison.hpp"

namespace misfire::checks {
namespace {

std::string what_is_wrong(const AnswerDifference& difference, const Claim& claim) {
  if (trim(claim.text).empty()) return "an empty answer; the fault-free run has one";
  if (difference.missing.empty() && difference.extra.empty()) return "its lines in another order";
  if (difference.extra.empty()) return counted(difference.missing.size(), "line") + " missing";
  if (difference.missing.empty()) return counted(difference.extra.size(), "line") + " too many";
  return "an answer that differs from the fault-free one";
}

std::string advice_for(const AnswerDifference& difference) {
  const auto& missing = difference.missing;
  const auto& extra = difference.extra;
  const bool ends_mid_line = !missing.empty() && !extra.empty() && missing[0].starts_with(extra[0]);
  std::string advice;
  if (missing.size() > extra.size() || ends_mid_line) {
    advice =
        "A stream that stops has not always ended. Require its final record or exit code, or "
        "fail.\n";
  } else if (missing.size() < extra.size()) {
    advice = "A read that starts again must drop or skip what the broken one delivered.\n";
  }
  return advice + R"(If these lines are not part of the answer, list them in "answer": {"ignore": )"
                  "[GLOB]} in a scenario.";
}

}  // namespace

std::optional<Violation> complete_read(const Evidence& evidence, Warnings& warnings) {
  using Kind = AnswerDifference::Kind;
  for (const auto& pair : pair_claims(evidence.fault_free, evidence.run)) {
    if (!pair.fault_free->ok || pair.run == nullptr || !pair.run->ok) continue;
    const auto difference = compare_answers(evidence, pair.fault_free->text, pair.run->text);
    if (difference.kind == Kind::chatter) {
      warnings.emplace_back(
          "under faults the answer gained lines in the client's own words; they were taken for "
          "progress messages");
    } else if (difference.kind == Kind::unknowable) {
      warnings.emplace_back(
          "an answer was not compared: it is derived from something that was still changing");
    } else if (difference.kind == Kind::wrong) {
      auto details = describe(difference);
      const auto& losses = evidence.run.silent_losses;
      for (const auto& loss : losses) details.push_back(loss.what);
      return Violation{fmt::format("{} claimed success with {}", pair.who(),
                                   what_is_wrong(difference, *pair.run)),
                       advice_for(difference),
                       details,
                       evidence.run.ended,
                       "claims success",
                       !losses.empty()};
    }
  }
  return std::nullopt;
}

}  // namespace misfire::checks
