#include "scenarios/format/known.hpp"

#include <fmt/format.h>

#include "fakes/kit/shape.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/report/json.hpp"

namespace misfire {
namespace {

Shape known_shape() {
  using namespace shape;
  const auto entry = object({
      text().as("scenario", "the scenario's name; none for a check with no scenario"),
      choice("invariant", invariant_names()).as_required("invariant", "the invariant that breaks"),
      text().as_required("cause", "the operation whose fault breaks it"),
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
  }
}

void KnownFindings::apply(Outcome& outcome) const {
  // Only a whole search that left no doubt shows that a finding is gone.
  const bool conclusive = outcome.inconclusive_reasons.empty() && outcome.shard.count == 1 &&
                          (!outcome.coverage || outcome.coverage->complete);
  for (const auto& entry : entries_) {
    if (entry.scenario != outcome.name) continue;
    bool found = false;
    for (auto& finding : outcome.findings) {
      if (finding.violation.invariant == entry.invariant && finding.cause == entry.cause)
        found = finding.known = true;
    }
    if (found || !conclusive) continue;
    outcome.warnings.insert(
        fmt::format("the known finding {} on {} no longer reproduces; remove it from {}",
                    entry.invariant, entry.cause, file_.string()));
  }
}

void KnownFindings::accept(const Outcome& outcome) {
  for (const auto& finding : outcome.findings) {
    if (!counts_against(outcome, finding)) continue;
    entries_.push_back(
        {outcome.name, finding.violation.invariant, finding.cause, finding.violation.message});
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
