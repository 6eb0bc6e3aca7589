#include "scenarios/format/known.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/kit/shape.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/table.hpp"
#include "harness/findings/blame.hpp"
#include "harness/report/json.hpp"

namespace misfire {
namespace {

Shape known_shape() {
  using namespace shape;
  const auto entry = object({
      text().as("scenario", "the scenario's name; none for a check with no scenario"),
      choice("invariant", invariant_names()).as_required("invariant", "the invariant that breaks"),
      choice("mistake", mistake_names()).as("mistake", "what the code does wrong"),
      text().as("file", "the file that has the mistake, from the project's root"),
      text().as("function", "the function that has it"),
      text().as("provider", "for calls with no deadline, in place of a file and a function"),
      list(text()).as("callers", "FILE:FUNCTION for each caller that is covered; without it, any"),
      list(text()).as("commands", "the commands that may run twice; without it, any"),
      text().as("cause", "for a finding with no site, the operation whose fault breaks it"),
      text().as("subject", "the command, file or container; without it, any"),
      list(choice("class of fault", fault_class_names()))
          .as("classes", "the classes of fault that break it; without it, any"),
      list(text()).as("tests", "those that reached it; it is called gone only when all have run"),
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

bool lists(const std::set<std::string>& listed, const std::string& found, const Secrets& secrets) {
  return std::ranges::any_of(
      listed, [&](const std::string& one) { return is_same_subject(one, found, secrets); });
}

// A run of some of a suite's tests says nothing of what the others reach.
bool has_all(const std::optional<std::set<std::string>>& tests, const Outcome& outcome) {
  if (!outcome.suite || !tests) return !outcome.suite && !tests;
  return std::ranges::all_of(*tests, [&](const std::string& name) {
    return std::ranges::count(outcome.suite->tests, name, &TestState::name) > 0;
  });
}

bool is_of(const std::string& scenario, const Outcome& outcome) {
  return scenario == outcome.name || (outcome.suite && outcome.suite->scenarios.contains(scenario));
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
    auto& added =
        entries.emplace_back(Entry{entry.value("scenario", ""), entry.value("invariant", ""),
                                   entry.value("cause", ""), entry.value("note", "")});
    if (entry.contains("subject")) added.subject = entry["subject"].get<std::string>();
    for (const auto& [key, names] : {std::pair("classes", &added.classes),
                                     {"callers", &added.callers},
                                     {"commands", &added.commands},
                                     {"tests", &added.tests}}) {
      if (entry.contains(key)) *names = entry[key].get<Names>();
    }
    for (const auto& [key, text] : {std::pair("mistake", &added.mistake),
                                    {"file", &added.file},
                                    {"function", &added.function},
                                    {"provider", &added.provider}})
      *text = entry.value(key, "");
    const bool has_a_place =
        !added.provider.empty() || (!added.file.empty() && !added.function.empty());
    if (added.mistake.empty() ? !entry.contains("cause") : !has_a_place) {
      document.fail(
          child_path("known", entries.size() - 1),
          R"(an entry needs "mistake" with "file" and "function" or with "provider", or else "cause")");
    }
  }
  return entries;
}

bool KnownFindings::Entry::is_about(const Finding& finding, const Occurrence& occurrence,
                                    const Secrets& secrets) const {
  if (finding.violation.invariant != invariant) return false;
  if (!mistake.empty()) return finding.site && has_the_cause_of(entry_for(finding, scenario));
  return occurrence.operation == cause &&
         (!subject || is_same_subject(*subject, occurrence.subject, secrets));
}

std::string KnownFindings::Entry::describe() const {
  if (mistake.empty()) return fmt::format("{} on {}", invariant, cause);
  return provider.empty()
             ? fmt::format("{} in {} of {}", invariant, printable(function), printable(file))
             : fmt::format("{} on {}", invariant, printable(provider));
}

bool KnownFindings::Entry::has_the_cause_of(const Entry& other) const {
  const auto key = [](const Entry& one) {
    return std::tie(one.scenario, one.invariant, one.cause, one.subject, one.mistake, one.file,
                    one.function, one.provider);
  };
  return key(*this) == key(other);
}

KnownFindings::Entry KnownFindings::entry_for(const Finding& finding, const std::string& scenario) {
  Entry entry{scenario,     finding.violation.invariant,
              "",           finding.violation.message,
              std::nullopt, finding.classes};
  if (!finding.tests.empty()) entry.tests = finding.tests;
  if (!finding.site) {
    entry.cause = finding.cause;
    entry.subject = finding.subject;
    return entry;
  }
  entry.mistake = finding.mistake;
  if (finding.mistake == mistake::no_deadline) {
    entry.provider = finding.provider();
  } else {
    entry.file = finding.site->file;
    entry.function = finding.site->function;
  }
  entry.callers.emplace();
  // It depends on the command whether running it twice can be lived with.
  if (entry.invariant == "at_most_once") entry.commands.emplace();
  for (const auto& occurrence : finding.occurrences) {
    if (!occurrence.caller.empty()) entry.callers->insert(occurrence.caller);
    if (entry.commands) entry.commands->insert(occurrence.subject);
  }
  return entry;
}

std::optional<KnownFindings::Names> KnownFindings::news_in(const Finding& finding,
                                                           const Outcome& outcome,
                                                           const Secrets& secrets) const {
  const auto covers = [](const std::optional<Names>& names, const std::string& name) {
    return !names || name.empty() || names->contains(name);
  };
  bool is_listed = false;
  Names news;
  Names new_commands;
  Names gone_commands;
  for (const auto& occurrence : finding.occurrences) {
    std::vector<const Entry*> entries;
    for (const auto& entry : entries_) {
      if (is_of(entry.scenario, outcome) && entry.is_about(finding, occurrence, secrets))
        entries.push_back(&entry);
    }
    is_listed = is_listed || !entries.empty();
    const auto none = [&](const auto& test) { return std::ranges::none_of(entries, test); };
    if (entries.empty()) {
      news.insert(
          fmt::format("it is new on {}", trim(occurrence.operation + ' ' + occurrence.subject)));
    } else if (none([&](const Entry* entry) {
                 return covers(entry->classes, occurrence.fault_class);
               })) {
      news.insert("it is new under faults of the class " + occurrence.fault_class);
    } else if (none(
                   [&](const Entry* entry) { return covers(entry->callers, occurrence.caller); })) {
      news.insert("it is new in " + occurrence.caller);
    } else if (none([&](const Entry* entry) {
                 return !entry->commands || lists(*entry->commands, occurrence.subject, secrets);
               })) {
      new_commands.insert(occurrence.subject);
    }
    for (const auto* entry : entries) {
      for (const auto& command : entry->commands.value_or(Names{})) {
        const auto is_it = [&](const Occurrence& one) {
          return is_same_subject(command, one.subject, secrets);
        };
        if (std::ranges::none_of(finding.occurrences, is_it)) gone_commands.insert(command);
      }
    }
  }
  // A command in place of one that is gone has been reworded.
  if (new_commands.size() <= gone_commands.size()) new_commands.clear();
  for (const auto& command : new_commands)
    news.insert(fmt::format("it is new that {} started 2 times or more", command));
  return is_listed ? std::optional(news) : std::nullopt;
}

void KnownFindings::apply(Outcome& outcome) const {
  const Secrets secrets(outcome.secrets);
  for (auto& finding : outcome.findings) {
    const auto news = news_in(finding, outcome, secrets);
    finding.known = news && news->empty();
    for (const auto& what : news.value_or(Names{}))
      finding.violation.details.push_back(fmt::format("This cause is known, but {}.", what));
  }
  // Only a whole search that was conclusive shows that a finding is gone.
  const bool conclusive = outcome.inconclusive_reasons.empty() && outcome.shard.count == 1 &&
                          (!outcome.coverage || outcome.coverage->complete);
  for (const auto& entry : entries_) {
    if (!is_of(entry.scenario, outcome)) continue;
    const bool is_found = std::ranges::any_of(outcome.findings, [&](const Finding& finding) {
      return std::ranges::any_of(finding.occurrences, [&](const Occurrence& one) {
        return entry.is_about(finding, one, secrets);
      });
    });
    if (is_found && entry.mistake.empty() && !(entry.subject && entry.classes)) {
      outcome.warnings.insert(
          {"broad_known_entry", fmt::format("the entry for {} in {} also excuses every later bug "
                                            "there. To narrow it, remove it and run with --accept",
                                            entry.describe(), file_.string())});
    } else if (!is_found && conclusive && has_all(entry.tests, outcome)) {
      outcome.warnings.insert(
          {"stale_known_entry",
           fmt::format("the known finding {} no longer reproduces; remove it from {}",
                       entry.describe(), file_.string())});
    }
  }
}

void KnownFindings::add(std::vector<Entry>& entries, const Entry& entry) {
  const auto same = std::ranges::find_if(
      entries, [&](const Entry& other) { return other.has_the_cause_of(entry); });
  if (same == entries.end()) return entries.push_back(entry);
  for (const auto field : {&Entry::classes, &Entry::callers, &Entry::commands, &Entry::tests}) {
    if ((*same).*field && entry.*field)
      ((*same).*field)->insert((entry.*field)->begin(), (entry.*field)->end());
  }
}

void KnownFindings::accept(const Outcome& outcome) {
  secrets_[outcome.name].insert(outcome.secrets.begin(), outcome.secrets.end());
  for (const auto& finding : outcome.findings) {
    if (!counts_against(outcome, finding)) continue;
    accepted_.push_back(entry_for(finding, outcome.name));
    add(entries_, accepted_.back());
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
  for (const auto& entry : accepted_) add(entries, entry);
  auto list = Tree::array();
  for (const auto& entry : entries) {
    auto& saved = list.emplace_back();
    if (!entry.scenario.empty()) saved["scenario"] = entry.scenario;
    saved["invariant"] = entry.invariant;
    if (entry.mistake.empty()) saved["cause"] = entry.cause;
    for (const auto& [key, value] : {std::pair("mistake", entry.mistake),
                                     {"file", entry.file},
                                     {"function", entry.function},
                                     {"provider", entry.provider}}) {
      if (!value.empty()) saved[key] = value;
    }
    if (entry.callers) saved["callers"] = *entry.callers;
    if (entry.commands) saved["commands"] = *entry.commands;
    if (entry.subject) saved["subject"] = *entry.subject;
    if (entry.classes) saved["classes"] = *entry.classes;
    if (entry.tests) saved["tests"] = *entry.tests;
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
