#include "cli/secrets.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

// Shorter values, such as "1" or "dev", are in all kinds of text by chance.
constexpr std::size_t shortest_value_hidden = 4;

constexpr std::string_view credential_name =
    R"([\w.-]*(?:token|secret|passw(?:or)?d|passphrase|credentials?|auth(?:orization)?|cookie|signature|(?:api|access|private)[_-]?key|_key|_pass))";

struct CredentialShape {
  CredentialShape(const std::string& pattern, std::string_view after = "")
      : expression(pattern, RE2::Latin1), replacement(concat({"\\1", Secrets::hidden, after})) {}
  RE2 expression;  // Its one group is what stands before the credential.
  std::string replacement;
};

const auto& credential_shapes() {
  static const std::array<CredentialShape, 6> shapes{{
      {R"((?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$))"},
      {R"(\b((?:Bearer|Basic) +)[\w.~+/=-]{8,})"},
      {R"((://[^/\s:@]*:)[^/\s@]+@)", "@"},
      {concat({R"((?i)(\b)", credential_name,
               R"((?:\\?["'])?(?: ?= ?|: ?)(?:\\?["'])?)[^\s"'\\&,;{\[<]+)"})},
      {concat({R"((?i)(--)", credential_name, R"( +)[^\s"'<-][^\s"']*)"})},
      {R"(\b()(?:(?:gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[abprs]-|hf_|e2b_|npm_|AKIA|AIza)[\w-]{12,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))"},
  }};
  return shapes;
}

bool names_a_credential(std::string_view name) {
  static const RE2 pattern(concat({"(?i)", credential_name}), RE2::Latin1);
  return RE2::FullMatch({name.data(), name.size()}, pattern);
}

}  // namespace

Secrets::Secrets(const Fields& environment, const std::set<std::string>& seen) {
  const auto add_own = [this](std::string_view name, std::string_view value) {
    if (names_a_credential(name)) add(name, value);
  };
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    add_own(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  for (const auto& [name, value] : environment) add_own(name, value);
  for (const std::string_view text : seen)
    add(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  std::ranges::stable_sort(values_, std::greater{}, &std::string::size);
}

void Secrets::add(std::string_view name, std::string_view value) {
  if (value.size() >= shortest_value_hidden) values_.emplace_back(value);
  if (!value.empty()) assignments_.insert(concat({name, "=", value}));
}

std::string Secrets::hide(std::string text) const {
  for (const auto& assignment : assignments_)
    text = replace_all(text, assignment,
                       concat({assignment.substr(0, assignment.find('=') + 1), hidden}));
  for (const auto& value : values_) text = replace_all(text, value, hidden);
  for (const auto& shape : credential_shapes())
    RE2::GlobalReplace(&text, shape.expression, shape.replacement);
  return text;
}

void hide_secrets(Outcome& outcome, const Fields& environment, bool everywhere) {
  for (auto& finding : outcome.findings) outcome.secrets.merge(finding.secrets);
  const Secrets secrets(environment, outcome.secrets);
  const auto hide = [&](std::string& text) { text = secrets.hide(std::move(text)); };
  const auto hide_in_events = [&](std::initializer_list<std::vector<Event>*> lists) {
    for (auto* events : lists) {
      for (auto& event : *events) {
        hide(event.text);
        hide(event.detail);
      }
    }
  };
  for (auto& answer : outcome.answers) {
    // Only its first line is shown.
    const auto size = std::min(answer.text.find('\n'), answer.text.size());
    answer.text.replace(0, size,
                        secrets.hide(answer.text.substr(0, std::min<std::size_t>(size, 4096))));
  }
  if (!everywhere) return;
  hide_in_events({&outcome.timeline, &outcome.transcript, &outcome.fault_free_timeline,
                  &outcome.fault_free_transcript});
  for (auto& finding : outcome.findings) {
    hide_in_events({&finding.timeline, &finding.transcript});
    hide(finding.violation.message);
    hide(finding.violation.advice);
    for (auto& line : finding.violation.details) hide(line);
  }
  for (auto* texts : {&outcome.inconclusive_reasons, &outcome.warnings}) {
    for (const auto& text : std::exchange(*texts, {})) texts->insert(secrets.hide(text));
  }
}

}  // namespace misfire
