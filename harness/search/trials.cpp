#include "harness/search/trials.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/answers.hpp"
#include "harness/judge/comparison.hpp"
#include "harness/world/world.hpp"

namespace misfire {
namespace {

// Nothing if the request came on a connection that was already open.
std::optional<Aim> aim_at(const Call& call, const Ledger& rehearsal) {
  if (call.reused) return std::nullopt;
  const auto& carrier = rehearsal.connects[call.connection];
  Aim aim{0, carrier.stamp.at};
  for (std::size_t i = 0; i < call.connection; ++i) {
    if (rehearsal.connects[i].provider != carrier.provider) continue;
    aim = {aim.attempt + 1, carrier.stamp.at - rehearsal.connects[i].stamp.at};
  }
  return aim;
}

std::string with_error_output(std::string reason, const Ledger& ledger) {
  constexpr std::size_t most_lines = 8;
  const auto lines = split(trim(ledger.error_output), '\n');
  for (auto i = lines.size() - std::min(lines.size(), most_lines); i < lines.size(); ++i) {
    reason += "\n| " + printable(lines[i]);
  }
  return reason;
}

}  // namespace

bool Trial::fired(std::size_t fault) const {
  return std::ranges::find(ledger.firings, fault, &Firing::fault) != ledger.firings.end();
}

bool Trial::all_fired() const {
  for (std::size_t i = 0; i < ledger.plan.size(); ++i) {
    if (!fired(i)) return false;
  }
  return true;
}

Trials::Trials(Experiment experiment)
    : experiment_(std::move(experiment)), fault_free_(execute({}, {}, nullptr)) {}

Ledger Trials::execute(const Plan& plan, const Aims& aims, const Ledger* fault_free) const {
  World world(experiment_.providers, plan, Conditions{experiment_.seed}, aims);
  experiment_.subject->run(world, Budget(experiment_.limits, fault_free, experiment_.interrupted));
  ++runs_;
  return std::move(world.ledger());
}

// Aims the faults that strike connection attempts, earliest first: each changes what follows it.
Aims Trials::rehearse(const Plan& plan) const {
  Aims aims(plan.size());
  std::vector<std::size_t> unaimed;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (kind_of(plan[i]).at_connect) unaimed.push_back(i);
  }
  while (!unaimed.empty()) {
    Plan others;
    Aims their_aims;
    for (std::size_t i = 0; i < plan.size(); ++i) {
      if (std::ranges::find(unaimed, i) != unaimed.end()) continue;
      others.push_back(plan[i]);
      their_aims.push_back(aims[i]);
    }
    const auto played = others.empty() ? Ledger{} : execute(others, their_aims, &fault_free_);
    const auto& rehearsal = others.empty() ? fault_free_ : played;
    const auto next = std::ranges::min_element(unaimed, {}, [&](std::size_t i) {
      const auto* target = first_target(plan[i], rehearsal);
      return target == nullptr ? UINT64_MAX : target->asked.order;
    });
    const auto* target = first_target(plan[*next], rehearsal);
    if (target == nullptr) break;
    if ((target->traits & trait::transport) != 0) aims[*next] = aim_at(*target, rehearsal);
    unaimed.erase(next);
  }
  return aims;
}

Trial Trials::run(const Plan& plan, std::size_t own_faults) const {
  return judged(execute(plan, rehearse(plan), &fault_free_), own_faults);
}

Trial Trials::judged(Ledger ledger, std::size_t own_faults) const {
  Trial trial{std::move(ledger), {}};
  if (!trial.ledger.inconclusive_reasons.empty()) return trial;
  auto rules = experiment_.rules;
  rules.own_faults = own_faults;
  trial.judgement = judge({fault_free_, trial.ledger, rules});
  return trial;
}

std::vector<std::string> Trials::unfit_reasons() const {
  if (!fault_free_.inconclusive_reasons.empty()) return fault_free_.inconclusive_reasons;
  if (!fault_free_.touched_a_fake()) {
    std::vector<std::string_view> variables;
    for (const auto& provider : experiment_.providers)
      variables.insert(variables.end(), provider.variables.begin(), provider.variables.end());
    return {with_error_output(
        fmt::format("the client touched no fake ({}). It finds them in {}",
                    printable(fault_free_.last_words), fmt::join(variables, ", ")),
        fault_free_)};
  }
  if (fault_free_.ending != Ending::finished) return {};
  const auto failure = std::ranges::find(fault_free_.claims, false, &Claim::ok);
  const bool meant_to_fail = experiment_.rules.succeeds == false;
  if (failure == fault_free_.claims.end()) {
    if (meant_to_fail)
      return {"the scenario says \"succeeds\": false, but the fault-free run succeeds"};
    return {};
  }
  if (meant_to_fail) return {};
  return {with_error_output(
      fmt::format("{} fails without any fault: {}. If that is intended, say \"expect\": "
                  "{{\"succeeds\": false}} in a scenario",
                  ClaimPair{&*failure}.who(), printable(failure->text)),
      fault_free_)};
}

std::vector<std::string> Trials::disagreements(const Ledger& again) const {
  if (!again.inconclusive_reasons.empty()) return again.inconclusive_reasons;
  const auto disagree = [](const std::string& how) {
    return std::vector<std::string>{"two fault-free runs disagree: " + how};
  };
  if (again.ending != fault_free_.ending || again.claims.size() != fault_free_.claims.size()) {
    return disagree(printable(fault_free_.last_words) + ", then " + printable(again.last_words));
  }
  const Evidence evidence{fault_free_, again, experiment_.rules};
  for (const auto& pair : pair_claims(fault_free_, again)) {
    if (pair.run == nullptr || pair.run->ok != pair.fault_free->ok) {
      return disagree(pair.who() + " succeeds in only one");
    }
    if (!pair.run->ok) continue;
    const auto difference = compare_answers(evidence, pair.fault_free->text, pair.run->text);
    if (difference.kind == AnswerDifference::Kind::wrong) {
      return disagree(fmt::format(
          "the answer changes. List such lines in \"answer\": {{\"ignore\": [GLOB]}} in a "
          "scenario\n{}",
          fmt::join(describe(difference), "\n")));
    }
  }
  for (const auto& starts : evidence.starts) {
    if (starts.example().side_effects && starts.fault_free.size() != starts.run.size()) {
      return disagree(fmt::format("{} starts {}, then {}", printable(starts.example().command),
                                  counted(starts.fault_free.size(), "time"), starts.run.size()));
    }
  }
  return {};
}

}  // namespace misfire
