#include "harness/judge/reference.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

// Calls `visit` with the kind and the text of each name.
template <class Visit>
void for_each_name(const Ledger& ledger, const Visit& visit) {
  for (const auto& execution : ledger.executions) visit(Reference::commands, execution.command);
  for (const auto& program : ledger.programs) visit(Reference::commands, program.command);
  for (const auto& change : ledger.file_changes) visit(Reference::paths, change.path);
  for (const auto& call : ledger.calls) {
    if (!call.command.empty()) visit(Reference::commands, call.command);
    visit(call.operation->name, call.target);
  }
  for (const auto& [call, source, text, is_final] : ledger.readings) {
    if (source.is_a_path()) visit(Reference::paths, source.name);
  }
}

}  // namespace

Reference::Reference(Ledger fault_free, MakeControl make, const SecretList& given, Rerun rerun)
    : fault_free_(std::move(fault_free)),
      make_(std::move(make)),
      rerun_(std::move(rerun)),
      secrets_(Secrets(given).with(secrets_in(fault_free_))) {
  for_each_name(fault_free_,
                [&](std::string_view kind, std::string_view text) { known_[kind].insert(text); });
}

const Ledger* Reference::control(Control which) const {
  if (!make_) return nullptr;
  auto& ledger = controls_.at(static_cast<std::size_t>(which));
  made_.at(static_cast<std::size_t>(which)).run([&] { ledger = make_(which); });
  return ledger ? &*ledger : nullptr;
}

std::optional<Ledger> Reference::rerun(const Plan& plan, bool without_data) const {
  if (!rerun_) return std::nullopt;
  auto run = rerun_(plan, without_data);
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (std::ranges::count(run.firings, i, &Firing::fault) == 0) return std::nullopt;
  }
  return run;
}

const std::optional<Ledger>& Reference::claims_under(const Fault& fault) const {
  std::unique_lock lock(claims_mutex_);
  auto& entry = claims_[describe(fault)];
  lock.unlock();
  entry.first.run([&] {
    if (auto run = rerun({fault}, /*without_data=*/false))
      entry.second.emplace().claims = std::move(run->claims);
  });
  return entry.second;
}

bool Reference::knows_every_name_in(const Ledger& run) const {
  bool known = true;
  for_each_name(run, [&](std::string_view kind, std::string_view text) {
    const auto texts = known_.find(kind);
    const bool counts = kind == commands || kind == paths;
    known = known && (!counts || (texts != known_.end() && texts->second.contains(text)));
  });
  return known;
}

Reference::Names Reference::names_in(const Ledger& ledger) {
  Names names;
  std::map<std::string_view, TextSet> seen;
  for_each_name(ledger, [&](std::string_view kind, std::string_view text) {
    if (seen[kind].insert(text).second) names[kind].push_back(text);
  });
  return names;
}

void Reference::learn_noise() const {
  std::vector<Names> others;
  for (const auto which : {Control::again, Control::noise}) {
    if (const auto* other = control(which)) others.push_back(names_in(*other));
  }
  for (const auto& [kind, texts] : names_in(fault_free_)) {
    Changes changes;
    for (auto& other : others) changes.merge({texts, other[kind]});
    auto& patterns = patterns_[kind];
    for (const auto text : texts) {
      if (!changes.texts.contains(text)) continue;
      Pattern pattern(text, changes.words);
      // Otherwise the control run only took another way, and this name has no counterpart in it.
      const auto fits = [&](std::string_view other) { return pattern.fits(other); };
      if (!pattern.has_holes() || std::ranges::none_of(changes.added, fits)) continue;
      varying_[kind].insert(text);
      if (std::ranges::count(patterns, pattern.glob(), &Pattern::glob) == 0)
        patterns.push_back(std::move(pattern));
    }
    std::ranges::stable_sort(patterns, std::greater{},
                             [](const Pattern& pattern) { return pattern.text().size(); });
  }
}

const Pattern* Reference::pattern_for(std::string_view kind, std::string_view text) const {
  learnt_.run([this] { learn_noise(); });
  const auto varying = varying_.find(kind);
  if (varying == varying_.end()) return nullptr;
  if (known_.at(kind).contains(text) && !varying->second.contains(text)) return nullptr;
  for (const auto& pattern : patterns_.at(kind)) {
    if (pattern.fits(text)) return &pattern;
  }
  return nullptr;
}

std::string Reference::glob_of(std::string_view kind, std::string_view text) const {
  const auto* pattern = pattern_for(kind, text);
  return secrets_.hide_in_glob(pattern == nullptr ? glob_for(secrets_.hide(text))
                                                  : pattern->glob());
}

std::string Reference::name_of(std::string_view kind, std::string_view text) const {
  const auto* pattern = pattern_for(kind, text);
  return pattern == nullptr ? std::string(text) : pattern->text();
}

}  // namespace misfire
