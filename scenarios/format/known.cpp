#include "scenarios/format/known.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/kit/shape.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/table.hpp"
#include "harness/report/json.hpp"

namespace misfire {
namespace {

Shape known_shape() {
  using namespace shape;
  const auto entry = object({
      text().as("scenario", "the scenario's name; none for a check with no scenario"),
      choice("invariant", invariant_names()).as_required("invariant", "the invariant that breaks"),
      text().as_required("cause", "the operation whose fault breaks it"),
      text().as("subject", "the command, file or container; without it, any"),
      list(choice("class of fault", fault_class_names()))
          .as("classes", "the classes of fault that break it; without it, any"),
      text().as("note", "for people"),
  });
  return object(
      {number(format_version, format_version).as_required("misfire", "the format version, 1"),
       list(entry).as_required("known", "the accepted findings")});
}

// A hidden credential is no wildcard: the entry for one command must not excuse another.
bool is_same_subject(const std::string& listed, const std::string& found, const Secrets& secrets) {
  if (listed == found || secrets.hide(listed) == found) return true;
  // This time the credential may be a word such as "test", which is too short to hide.
  return contains(listed, hidden_mark) &&
         std::ranges::any_of(secrets.list(), [&](std::string_view entry) {
           const auto value = entry.substr(entry.find('=') + 1);
           return secrets.hide(replace_all(listed, hidden_mark, value)) == found;
         });
}

}  // namespace

KnownFindings::KnownFindings(std::filesystem::path file, bool may_be_new)
    : file_(std::move(file)), is_new_(may_be_new && !std::filesystem::exists(file_)) {
  if (!is_new_) entries_ = entries_in(read_file(file_, document_size_limit));
}

std::vector<KnownFindings::Entry> KnownFindings::entries_in(const std::string& text) const {
  const Document document(file_.string(), text);
  validate(document, document.root(), known_shape());
  std::vector<Entry> entries;
  for (const auto& entry : document.root()["known"]) {
    entries.push_back({entry.value("scenario", ""), entry.value("invariant", ""),
                       entry.value("cause", ""), entry.value("note", "")});
    if (entry.contains("subject")) entries.back().subject = entry["subject"].get<std::string>();
    if (entry.contains("classes"))
      entries.back().classes = entry["classes"].get<std::set<std::string>>();
  }
  return entries;
}

bool KnownFindings::Entry::is_about(const Finding& finding, const Secrets& secrets) const {
  return finding.violation.invariant == invariant && finding.cause == cause &&
         (!subject || is_same_subject(*subject, finding.subject, secrets));
}

bool KnownFindings::Entry::is_like(const Entry& other) const {
  return std::tie(scenario, invariant, cause, subject, classes) ==
         std::tie(other.scenario, other.invariant, other.cause, other.subject, other.classes);
}

void KnownFindings::apply(Outcome& outcome) const {
  const Secrets secrets(outcome.secrets);
  for (auto& finding : outcome.findings) {
    auto new_classes = finding.classes;
    bool listed = false;
    for (const auto& entry : entries_) {
      if (entry.scenario != outcome.name || !entry.is_about(finding, secrets)) continue;
      listed = true;
      std::erase_if(new_classes, [&](const std::string& name) {
        return !entry.classes || entry.classes->contains(name);
      });
      if (entry.subject && entry.classes) continue;
      outcome.warnings.insert(
          {"broad_known_entry",
           fmt::format("the entry for {} on {} in {} also excuses every later bug there. To narrow "
                       "it, remove it and run with --accept",
                       entry.invariant, entry.cause, file_.string())});
    }
    finding.known = listed && new_classes.empty();
    if (listed && !finding.known)
      finding.violation.details.push_back(
          fmt::format("This is known under other faults, but new under those of the class {}.",
                      fmt::join(new_classes, ", ")));
  }
  // Only a whole search that was conclusive shows that a finding is gone.
  const bool conclusive = outcome.inconclusive_reasons.empty() && outcome.shard.count == 1 &&
                          (!outcome.coverage || outcome.coverage->complete);
  for (const auto& entry : entries_) {
    if (entry.scenario != outcome.name) continue;
    const auto is_its = [&](const Finding& finding) { return entry.is_about(finding, secrets); };
    if (!conclusive || std::ranges::any_of(outcome.findings, is_its)) continue;
    outcome.warnings.insert(
        {"stale_known_entry",
         fmt::format("the known finding {} on {} no longer reproduces; remove it from {}",
                     entry.invariant, entry.cause, file_.string())});
  }
}

void KnownFindings::accept(const Outcome& outcome) {
  secrets_[outcome.name].insert(outcome.secrets.begin(), outcome.secrets.end());
  for (const auto& finding : outcome.findings) {
    if (!counts_against(outcome, finding)) continue;
    accepted_.push_back({outcome.name, finding.violation.invariant, finding.cause,
                         finding.violation.message, finding.subject, finding.classes});
    entries_.push_back(accepted_.back());
  }
}

std::string KnownFindings::with_accepted(const std::optional<std::string>& text) const {
  auto entries = text ? entries_in(*text) : std::vector<Entry>{};
  // An entry that was written by hand or by an earlier release may hold a credential.
  for (const auto& [scenario, list] : secrets_) {
    const Secrets secrets(list);
    for (auto& entry : entries) {
      if (entry.scenario != scenario) continue;
      entry.note = secrets.hide(entry.note);
      if (entry.subject) entry.subject = secrets.hide(*entry.subject);
    }
  }
  for (const auto& entry : accepted_) {
    if (std::ranges::none_of(entries, [&](const Entry& other) { return other.is_like(entry); }))
      entries.push_back(entry);
  }
  auto list = Tree::array();
  for (const auto& entry : entries) {
    auto& saved = list.emplace_back();
    if (!entry.scenario.empty()) saved["scenario"] = entry.scenario;
    saved["invariant"] = entry.invariant;
    saved["cause"] = entry.cause;
    if (entry.subject) saved["subject"] = *entry.subject;
    if (entry.classes) saved["classes"] = *entry.classes;
    if (!entry.note.empty()) saved["note"] = entry.note;
  }
  auto merged = to_text({{"misfire", format_version}, {"known", list}});
  if (text && !Tree::accept(*text)) {
    throw InputError(
        fmt::format("{} has comments, which --accept would lose. Move them into \"note\", or edit "
                    "it to say:\n{}",
                    file_.string(), merged));
  }
  return merged;
}

void KnownFindings::save() const {
  if (is_new_ || !accepted_.empty())
    update_file(file_, document_size_limit,
                [this](const auto& text) { return with_accepted(text); });
}

}  // namespace misfire
