#include "scenarios/format/known.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/kit/shape.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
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

}  // namespace

KnownFindings::KnownFindings(std::filesystem::path file, bool may_be_new) : file_(std::move(file)) {
  changed_ = may_be_new && !std::filesystem::exists(file_);
  if (changed_) return;
  const auto text = read_file(file_, document_size_limit);
  const Document document(file_.string(), text);
  validate(document, document.root(), known_shape());
  has_comments_ = !Tree::accept(text);
  for (const auto& entry : document.root()["known"]) {
    entries_.push_back({entry.value("scenario", ""), entry.value("invariant", ""),
                        entry.value("cause", ""), entry.value("note", "")});
    if (entry.contains("subject")) entries_.back().subject = entry["subject"].get<std::string>();
    if (entry.contains("classes"))
      entries_.back().classes = entry["classes"].get<std::set<std::string>>();
  }
}

bool KnownFindings::Entry::is_about(const Finding& finding) const {
  return finding.violation.invariant == invariant && finding.cause == cause &&
         (!subject || *subject == finding.subject);
}

void KnownFindings::apply(Outcome& outcome) const {
  for (auto& finding : outcome.findings) {
    auto new_classes = finding.classes;
    bool listed = false;
    for (const auto& entry : entries_) {
      if (entry.scenario != outcome.name || !entry.is_about(finding)) continue;
      listed = true;
      std::erase_if(new_classes, [&](const std::string& name) {
        return !entry.classes || entry.classes->contains(name);
      });
      if (entry.subject && entry.classes) continue;
      outcome.warnings.insert(
          fmt::format("the entry for {} on {} in {} also excuses every later bug there. To narrow "
                      "it, remove it and run with --accept",
                      entry.invariant, entry.cause, file_.string()));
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
    const auto is_its = [&](const Finding& finding) { return entry.is_about(finding); };
    if (!conclusive || std::ranges::any_of(outcome.findings, is_its)) continue;
    outcome.warnings.insert(
        fmt::format("the known finding {} on {} no longer reproduces; remove it from {}",
                    entry.invariant, entry.cause, file_.string()));
  }
}

void KnownFindings::accept(const Outcome& outcome) {
  for (const auto& finding : outcome.findings) {
    if (!counts_against(outcome, finding)) continue;
    entries_.push_back({outcome.name, finding.violation.invariant, finding.cause,
                        finding.violation.message, finding.subject, finding.classes});
    changed_ = true;
  }
}

void KnownFindings::save() const {
  if (!changed_) return;
  auto list = Tree::array();
  for (const auto& entry : entries_) {
    auto& saved = list.emplace_back();
    if (!entry.scenario.empty()) saved["scenario"] = entry.scenario;
    saved["invariant"] = entry.invariant;
    saved["cause"] = entry.cause;
    if (entry.subject) saved["subject"] = *entry.subject;
    if (entry.classes) saved["classes"] = *entry.classes;
    if (!entry.note.empty()) saved["note"] = entry.note;
  }
  const auto text = to_text({{"misfire", format_version}, {"known", list}});
  if (has_comments_) {
    throw InputError(
        fmt::format("{} has comments, which --accept would lose. Move them into \"note\", or edit "
                    "it to say:\n{}",
                    file_.string(), text));
  }
  write_file(file_, text);
}

}  // namespace misfire
