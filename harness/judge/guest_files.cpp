#include "harness/judge/guest_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/sources.hpp"
#include "harness/judge/words.hpp"

namespace misfire {
namespace {

using Change = FileChange::Kind;

struct Stored {
  std::string name;  // A path, or a phrase for an input.
  std::string content{};
  std::optional<GuestId> guest{};
  Change kind = Change::replaced;
  bool uploaded = false;
  Stamp written{};
  bool finished = true;  // Nothing that the client left running was still writing it.
};

std::string phrase_for(const Input& input) {
  const char* what = input.kind == Input::Kind::image          ? "the image "
                     : input.kind == Input::Kind::request_body ? "the body of "
                                                               : "the input of ";
  return what + input.subject;
}

// The files that are no part of the result.
class LeftOut {
 public:
  // A file that a real server adds to even when a request only reads is its log.
  explicit LeftOut(const Evidence& evidence) : rules_(evidence.rules) {
    const auto& baseline = evidence.fault_free;
    for (const auto& change : baseline.file_changes) {
      if (!change.execution || !baseline[*change.execution].is_a_request()) continue;
      const auto& request = baseline[*change.execution].command;
      if (request.starts_with("DELETE "))
        possible_logs_.insert({change.path, evidence.name_of(Reference::paths, change.path)});
      if (request.starts_with("GET "))
        logs_.insert({change.path, evidence.name_of(Reference::paths, change.path)});
    }
  }

  bool has(const std::string& path) const {
    return logs_.contains(path) || rules_.ignores_file(path);
  }

  bool may_be_a_log(const std::string& path) const { return possible_logs_.contains(path); }

 private:
  const Rules& rules_;
  std::set<std::string> possible_logs_;
  std::set<std::string> logs_;
};

// An upload counts even once it is removed: something may have used it in between.
std::vector<Stored> stored_in(const Ledger& ledger) {
  std::set<ExecutionId> unfinished;
  for (const auto& program : ledger.programs) {
    if (!program.end) unfinished.insert(program.execution);
  }
  std::map<std::pair<std::optional<GuestId>, std::string>, Stored> places;
  for (const auto& change : ledger.file_changes) {
    const auto place =
        places.try_emplace({change.guest, change.path}, Stored{change.path, {}, change.guest})
            .first;
    auto& file = place->second;
    if (change.kind == Change::removed) {
      if (!file.uploaded) places.erase(place);
      continue;
    }
    const bool grows = change.kind == Change::extended || change.kind == Change::appended;
    if (!grows) file.content.clear();
    file.content += change.bytes;
    file.kind = grows ? Change::replaced : change.kind;
    file.uploaded = !change.execution;
    file.written = change.stamp;
    file.finished = !change.execution ||
                    (ledger[*change.execution].end && !unfinished.contains(*change.execution));
  }
  for (const auto& input : ledger.inputs) {
    auto& stored = places.try_emplace({std::nullopt, phrase_for(input)}, Stored{phrase_for(input)})
                       .first->second;
    if (!input.continues) stored.content.clear();
    stored.content += input.bytes;
  }
  std::vector<Stored> all;
  all.reserve(places.size());
  for (auto& [place, stored] : places) all.push_back(std::move(stored));
  return all;
}

class WriteComparer {
 public:
  explicit WriteComparer(const Evidence& evidence)
      : evidence_(evidence),
        baseline_(stored_in(evidence.fault_free)),
        made_(stored_in(evidence.run)) {
    for (const auto& stored : baseline_) baseline_names_.insert(name_of(stored));
    for (const auto& stored : made_) unclaimed_.emplace(name_of(stored), &stored);
  }

  std::vector<Shortfall> compare() {
    // Each looks in its own guest first, so that none takes another's counterpart.
    std::vector<const Stored*> left;
    const LeftOut left_out(evidence_);
    for (const auto& baseline : baseline_) {
      if (!baseline.finished || left_out.has(baseline.name) || left_out.may_be_a_log(baseline.name))
        continue;
      if (!claim(baseline, /*in_own_guest=*/true)) left.push_back(&baseline);
    }
    std::vector<Shortfall> shortfalls;
    for (const auto* baseline : left) {
      if (claim(*baseline, /*in_own_guest=*/false) || was_stored_under_a_new_name(*baseline))
        continue;
      if (auto shortfall = explain(*baseline)) shortfalls.push_back(std::move(*shortfall));
    }
    return shortfalls;
  }

 private:
  std::string name_of(const Stored& stored) const {
    if (stored.guest) return evidence_.name_of(Reference::paths, stored.name);
    const auto subject = stored.name.find(' ', stored.name.starts_with("the image") ? 4 : 9) + 1;
    return stored.name.substr(0, subject) +
           evidence_.name_of(Reference::commands, std::string_view(stored.name).substr(subject));
  }

  bool survives(const Stored& made) const {
    return !made.guest || !was_replaced(evidence_.run, *made.guest);
  }

  // An upload to a guest that was then given up does not count for the one that took over its work.
  bool is_where_it_is_used(const Stored& baseline, const Stored& made) const {
    return !baseline.uploaded || std::ranges::all_of(evidence_.programs, [&](const Starts& starts) {
      std::set<GuestId> guests;
      bool follows_upload = false;
      for (const auto& start : starts.fault_free) {
        guests.insert(start.line->guest);
        follows_upload = follows_upload || (start.line->guest == baseline.guest &&
                                            start.started().order > baseline.written.order);
      }
      std::set<GuestId> latest;
      for (auto start = starts.run.rbegin();
           start != starts.run.rend() && latest.size() < guests.size(); ++start)
        latest.insert(start->line->guest);
      return !follows_upload || latest.size() < guests.size() || latest.contains(*made.guest);
    });
  }

  bool claim(const Stored& baseline, bool in_own_guest) {
    auto [made, end] = unclaimed_.equal_range(name_of(baseline));
    for (; made != end; ++made) {
      const auto& stored = *made->second;
      if (in_own_guest && baseline.guest &&
          evidence_.fault_free[*baseline.guest].name != evidence_.run[*stored.guest].name)
        continue;
      if (!survives(stored) || !is_where_it_is_used(baseline, stored) ||
          !same_content(baseline, stored))
        continue;
      unclaimed_.erase(made);
      return true;
    }
    return false;
  }

  bool was_stored_under_a_new_name(const Stored& baseline) {
    const auto found = std::ranges::find_if(unclaimed_, [&](const auto& entry) {
      return !baseline_names_.contains(entry.first) && survives(*entry.second) &&
             baseline.kind == entry.second->kind && same_content(baseline, *entry.second);
    });
    if (found == unclaimed_.end()) return false;
    unclaimed_.erase(found);
    return true;
  }

  // Apart from the noise that the control runs show in it.
  bool same_content(const Stored& baseline, const Stored& made) {
    if (baseline.content == made.content) return true;
    const auto ours = split(baseline.content, '\n');
    const auto theirs = split(made.content, '\n');
    Changes noise;
    std::map<std::string_view, Changes> in_lines;
    for (const auto& control : controls()) {
      for (const auto& other : control) {
        if (evidence_.reference.name_of(Reference::paths, other.name) !=
            evidence_.reference.name_of(Reference::paths, baseline.name))
          continue;
        const auto lines = split(other.content, '\n');
        // An archive that holds times, for one, differs all through. Then its size may vary as it
        // does between fault-free runs, and by what compressing other times can make. That excuses
        // nothing if bytes were lost on the way.
        if (lines.size() != ours.size() || (other.content != baseline.content &&
                                            baseline.content.find('\0') != std::string::npos)) {
          const auto spread = std::abs(std::ssize(other.content) - std::ssize(baseline.content));
          return std::ssize(baseline.content) - std::ssize(made.content) <= 32 + 2 * spread &&
                 !baseline.content.starts_with(made.content) && !may_have_lost_bytes(made);
        }
        noise.merge({ours, lines});
        // A word such as "0" can vary in one line, and stand in another.
        for (std::size_t i = 0; i < ours.size(); ++i) {
          if (ours[i] != lines[i]) in_lines[ours[i]].merge({{ours[i]}, {lines[i]}});
        }
      }
    }
    if (ours == theirs) return made.content.size() >= baseline.content.size();
    return std::ranges::equal(ours, theirs, [&](auto our, auto their) {
      return our == their ||
             (noise.texts.contains(our) && (Pattern(our, noise.words).fits(their) ||
                                            Pattern(our, in_lines[our].words).fits(their)));
    });
  }

  // It was stored in part, or may have been made from data that the client never had whole.
  bool may_have_lost_bytes(const Stored& made) const {
    const auto& run = evidence_.run;
    const auto* writer = last_call_before(made.written, run);
    const auto cut_it_short = [&](const Firing& firing) {
      return firing.call && &run.calls[*firing.call] == writer &&
             kind_of(run.plan[firing.fault]).took_effect == TookEffect::in_part;
    };
    const auto is_unread = [&](const SourceDelivery& delivery) {
      return delivery.asked_for && delivery.is_data() && delivery.whole == nullptr;
    };
    return std::ranges::any_of(run.firings, cut_it_short) ||
           std::ranges::any_of(Provenance(evidence_).sources, is_unread);
  }

  const std::vector<std::vector<Stored>>& controls() {
    if (controls_) return *controls_;
    controls_.emplace();
    for (const auto which : {Control::again, Control::noise}) {
      if (const auto* control = evidence_.reference.control(which))
        controls_->push_back(stored_in(*control));
    }
    return *controls_;
  }

  std::optional<Shortfall> explain(const Stored& baseline) const {
    const auto name = name_of(baseline);
    auto place = printable(baseline.name);
    const auto copies = std::ranges::count(baseline_, baseline.name, &Stored::name);
    if (copies > 1) place += " in " + printable(evidence_.fault_free[*baseline.guest].name);
    Shortfall shortfall{
        baseline.name,
        place + (baseline.kind == Change::replaced ? " was never written" : " was never made"),
        baseline.guest.has_value()};
    const auto [first, end] = unclaimed_.equal_range(name);
    if (first == end) return shortfall;
    const auto& made = *std::prev(end)->second;
    if (!survives(made)) {
      shortfall.what = place + " was lost when its guest was replaced";
      shortfall.hidden = true;
    } else if (!is_where_it_is_used(baseline, made)) {
      shortfall.what = place + " was written only in a guest that was then given up";
    } else if (baseline.content.starts_with(made.content)) {
      shortfall.what = fmt::format("{} got {} of its {} bytes", place, made.content.size(),
                                   baseline.content.size());
    } else if (!baseline.guest || !evidence_.reference.can_experiment()) {
      // A client may rightly type more into a command, and without control runs any noise differs.
      return std::nullopt;
    } else {
      shortfall.what =
          fmt::format("{} holds other content: {} bytes, where the fault-free run leaves {}", place,
                      made.content.size(), baseline.content.size());
    }
    return shortfall;
  }

  const Evidence& evidence_;
  std::vector<Stored> baseline_;
  std::vector<Stored> made_;
  std::set<std::string> baseline_names_;
  std::multimap<std::string, const Stored*> unclaimed_;
  std::optional<std::vector<std::vector<Stored>>> controls_;
};

// By path, the lines that appended to it and ran no program with side effects. Those that did are
// judged by their programs.
std::map<std::string, std::vector<const Execution*>> appenders_in(const Evidence& evidence,
                                                                  const Ledger& ledger) {
  std::set<ExecutionId> judged;
  for (const auto& program : ledger.programs) {
    if (program.side_effects) judged.insert(program.execution);
  }
  std::map<std::string, std::vector<const Execution*>> appenders;
  std::set<std::pair<std::string_view, ExecutionId>> seen;
  for (const auto& change : ledger.file_changes) {
    const auto path = evidence.name_of(Reference::paths, change.path);
    // What is written anew starts the count again.
    if (change.kind == Change::replaced || change.kind == Change::removed) appenders.erase(path);
    if (change.kind != Change::appended || !change.execution || change.bytes.empty() ||
        judged.contains(*change.execution))
      continue;
    if (seen.emplace(change.path, *change.execution).second)
      appenders[path].push_back(&ledger[*change.execution]);
  }
  return appenders;
}

// What each command line that replaced a file left in it, by guest and path, in order.
using Versions = std::vector<std::pair<const Execution*, std::string>>;
std::map<std::pair<GuestId, std::string>, Versions> versions_in(const Ledger& ledger) {
  std::map<std::pair<GuestId, std::string>, Versions> all;
  for (const auto& change : ledger.file_changes) {
    auto& versions = all[{change.guest, change.path}];
    const auto* line = change.execution ? &ledger[*change.execution] : nullptr;
    if (versions.empty() || versions.back().first != line) versions.emplace_back(line, "");
    if (change.kind != Change::extended && change.kind != Change::appended)
      versions.back().second.clear();
    versions.back().second += change.bytes;
    if (change.kind == Change::appended) versions.clear();
  }
  return all;
}

// A line that is run again, with nothing in between, and leaves other content, has built on its own
// result, as `sed -i` does. The control run with another date and pids rules out `date > file`.
std::vector<RepeatedChange> repeated_edits(const Evidence& evidence, const LeftOut& left_out) {
  const auto& run = evidence.run;
  std::vector<RepeatedChange> repeats;
  if (run.executions.size() < 2) return repeats;
  for (const auto& [place, versions] : versions_in(run)) {
    const auto again =
        std::ranges::adjacent_find(versions, [&](const auto& first, const auto& second) {
          return first.first != nullptr && second.first == first.first + 1 &&
                 first.first->command == second.first->command && first.second != second.second &&
                 !first.second.empty() && first.first->end &&
                 first.first->end->cause == Cause::itself;
        });
    if (again == versions.end() || left_out.has(place.second)) continue;
    const auto* line = again->first;
    const auto is_between = [&](Stamp stamp) {
      return stamp.order > line->started.order && stamp.order < (line + 1)->started.order;
    };
    const auto by_another = [&](const FileChange& change) {
      return is_between(change.stamp) && (!change.execution || &run[*change.execution] != line);
    };
    const auto runs_a_program = [&](const ProgramStart& program) {
      return &run[program.execution] == line;
    };
    if (std::ranges::count(evidence.fault_free.executions, line->command, &Execution::command) !=
            1 ||
        std::ranges::any_of(run.file_changes, by_another) ||
        std::ranges::any_of(run.programs, runs_a_program))
      continue;
    const auto* control = evidence.reference.control(Control::noise);
    const auto key = place;
    const auto has_it = [&](const Ledger& ledger) {
      return std::ranges::count(versions_in(ledger)[key], again->second,
                                &Versions::value_type::second) > 0;
    };
    if (control != nullptr && has_it(evidence.fault_free) && has_it(*control))
      repeats.push_back({line + 1, place.second, 2, 1, /*appends=*/false});
  }
  return repeats;
}

}  // namespace

std::vector<Shortfall> missing_writes(const Evidence& evidence) {
  if (evidence.fault_free.file_changes.empty() && evidence.fault_free.inputs.empty()) return {};
  return WriteComparer(evidence).compare();
}

std::vector<RepeatedChange> repeated_changes(const Evidence& evidence) {
  if (evidence.run.file_changes.empty()) return {};
  const LeftOut left_out(evidence);
  auto repeats = repeated_edits(evidence, left_out);
  auto baseline = appenders_in(evidence, evidence.fault_free);
  for (const auto& [path, lines] : appenders_in(evidence, evidence.run)) {
    if (left_out.has(path)) continue;
    std::map<std::string, std::size_t> baseline_times;
    for (const auto* line : baseline[path])
      ++baseline_times[evidence.name_of(Reference::commands, line->command)];
    std::map<std::string, std::vector<const Execution*>> by_command;
    for (const auto* line : lines)
      by_command[evidence.name_of(Reference::commands, line->command)].push_back(line);
    for (const auto& [command, starts] : by_command) {
      const auto allowed = std::max<std::size_t>(1, baseline_times[command]);
      const bool vouched_for = baseline_times[command] > 0 || !evidence.fault_free.touched_a_fake();
      if (vouched_for && starts.size() > allowed)
        repeats.push_back({starts[allowed], path, starts.size(), baseline_times[command], true,
                           left_out.may_be_a_log(path)});
    }
  }
  return repeats;
}

}  // namespace misfire
