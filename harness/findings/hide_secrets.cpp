// Takes the credentials out of an outcome, so that no report or saved file can show one.
#include <utility>

#include "harness/findings/outcome.hpp"

namespace misfire {
namespace {

void hide_in_events(const Secrets& secrets, std::vector<Event>& events) {
  for (auto& event : events) {
    event.text = secrets.hide(event.text);
    event.detail = secrets.hide(event.detail);
  }
}

void hide_in_finding(const Secrets& secrets, Finding& finding) {
  auto& violation = finding.violation;
  for (auto* text : {&violation.message, &violation.advice, &violation.subject, &finding.subject})
    *text = secrets.hide(*text);
  for (auto* texts : {&violation.details, &finding.replay_flags}) {
    for (auto& text : *texts) text = secrets.hide(text);
  }
  for (auto& fault : finding.faults) {
    fault.match = secrets.hide_in_glob(fault.match);
    for (auto& [name, value] : fault.with) {
      if (auto* text = std::get_if<std::string>(&value)) *text = secrets.hide(*text);
    }
  }
  for (auto* stack : {&finding.request, &finding.retry}) {
    for (auto& frame : stack->frames) frame.code = secrets.hide(frame.code);
    for (auto& word : stack->command_line) word = secrets.hide(word);
  }
  if (finding.site) finding.site->code = secrets.hide(finding.site->code);
  for (auto occurrence : std::exchange(finding.occurrences, {})) {
    occurrence.subject = secrets.hide(occurrence.subject);
    finding.occurrences.insert(std::move(occurrence));
  }
  for (const auto& test : std::exchange(finding.tests, {}))
    finding.tests.insert(secrets.hide(test));
  hide_in_events(secrets, finding.timeline);
  hide_in_events(secrets, finding.transcript);
}

// An answer may be very long, and only the start of its first line is ever shown.
void hide_in_answer(const Secrets& secrets, Claim& answer) {
  constexpr std::size_t longest = 4096;
  const auto line = std::string_view(answer.text).substr(0, answer.text.find('\n'));
  answer.text.replace(0, line.size(), secrets.hide(line.substr(0, longest)));
  answer.call = secrets.hide(answer.call);
}

}  // namespace

void note_secrets(const Trial& trial, Outcome& outcome) {
  const auto& judgement = trial.judgement;
  if (!judgement.violations.empty() || !judgement.unknowns.empty() || !judgement.warnings.empty() ||
      !judgement.notes.empty() || !trial.ledger.inconclusive_reasons.empty())
    outcome.secrets.merge(secrets_in(trial.ledger));
}

void hide_secrets(Outcome& outcome, const Secrets& given) {
  for (auto& finding : outcome.findings) outcome.secrets.merge(finding.secrets);
  const auto secrets = given.with(std::move(outcome.secrets));
  outcome.secrets = secrets.list();
  for (auto& finding : outcome.findings) hide_in_finding(secrets, finding);
  for (auto& answer : outcome.answers) hide_in_answer(secrets, answer);
  for (auto& text : outcome.unmet) text = secrets.hide(text);
  for (auto* events : {&outcome.timeline, &outcome.transcript, &outcome.fault_free_timeline,
                       &outcome.fault_free_transcript})
    hide_in_events(secrets, *events);
  for (auto* remarks : {&outcome.inconclusive_reasons, &outcome.warnings}) {
    for (const auto& [code, text] : std::exchange(*remarks, {}))
      remarks->insert({code, secrets.hide(text)});
  }
  for (const auto& note : std::exchange(outcome.notes, {}))
    outcome.notes.insert(secrets.hide(note));
  if (outcome.suite) {
    for (auto& test : outcome.suite->tests) test.name = secrets.hide(test.name);
  }
  if (!outcome.coverage) return;
  for (const auto& text : std::exchange(outcome.coverage->left_out, {}))
    outcome.coverage->left_out.insert(secrets.hide(text));
  for (auto& [error, faults] : std::exchange(outcome.coverage->errors, {}))
    outcome.coverage->errors[secrets.hide(error)].merge(faults);
  for (const auto& [error, example] : std::exchange(outcome.coverage->error_examples, {}))
    outcome.coverage->error_examples[secrets.hide(error)] = secrets.hide(example);
}

}  // namespace misfire
