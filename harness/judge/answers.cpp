#include "harness/judge/answers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/judge/tokens.hpp"

namespace misfire {
namespace {

using Lines = std::vector<std::string>;
using Kind = AnswerDifference::Kind;

// The readings of one source that reached the client whole, and whether the last attempt did.
struct Source {
  std::vector<const Reading*> intact;
  bool last_intact = false;
};

std::map<std::string, Source> sources_of(const Ledger& ledger) {
  std::map<std::string, Source> sources;
  for (const auto& reading : ledger.readings) {
    auto& source = sources[mask_generated(
        fmt::format("{} {}", static_cast<int>(reading.source.kind), reading.source.name))];
    source.last_intact = ledger.calls[reading.call].intact();
    if (source.last_intact) source.intact.push_back(&reading);
    static const Reading nothing_more;
    if (source.last_intact && reading.settled && reading.in_parts)
      source.intact.push_back(&nothing_more);
  }
  return sources;
}

std::string as_json_text(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
}

// Puts `marker` wherever `answer` quotes one of the readings, plainly or inside JSON.
std::string mark_readings(std::string answer, const Source& source, std::string_view marker) {
  auto readings = source.intact;
  std::ranges::stable_sort(readings, std::greater{},
                           [](auto* reading) { return reading->text.size(); });
  for (const auto* reading : readings) {
    const auto text = trim(reading->text);
    if (text.empty()) continue;
    for (const auto& form : {reading->text, as_json_text(reading->text), std::string(text)}) {
      answer = replace_all(answer, form, marker);
    }
  }
  return answer;
}

class Comparer {
 public:
  explicit Comparer(const Evidence& evidence) : evidence_(evidence) {
    std::set<std::string_view> bodies;
    std::set<std::string_view> readings;
    for (const auto& call : evidence.run.calls) bodies.insert(trim(call.body));
    for (const auto* ledger : {&evidence.fault_free, &evidence.run}) {
      for (const auto& id : ledger->ids) ids_.add(id);
      for (const auto& reading : ledger->readings) readings.insert(reading.text);
    }
    bodies_ = ids_.apply(fmt::format("\n{}\n", fmt::join(bodies, "\n")));
    readings_ = fmt::format("\n{}", fmt::join(readings, "\n"));
  }

  AnswerDifference compare(std::string expected, std::string actual) {
    auto plain = compare_lines(expected, actual);
    if (plain.kind == Kind::wrong && find_poll_lines(expected, actual)) {
      plain = compare_lines(expected, actual);
      if (plain.kind == Kind::none) plain.kind = Kind::chatter;
    }
    if (plain.kind != Kind::wrong || !allow_for_change(expected, actual)) return plain;
    auto allowed = compare_lines(expected, actual);
    if (allowed.kind != Kind::wrong) return allowed;
    const auto quotes = [&](const std::string& line) {
      return contains(line, changing_marker) || quotes_a_reading(line);
    };
    if (read_everything_whole() && std::ranges::none_of(allowed.missing, quotes) &&
        std::ranges::none_of(allowed.extra, quotes)) {
      plain.kind = Kind::unknowable;
    }
    return plain;
  }

 private:
  static constexpr std::string_view changing_marker = "\x01";

  Lines lines_of(std::string_view answer) const {
    Lines lines;
    for (auto line : split(answer, '\n')) {
      if (line.ends_with('\r')) line.remove_suffix(1);
      const auto ignored = [&](const auto& glob) { return glob_matches(glob, std::string(line)); };
      if (std::ranges::none_of(evidence_.rules.ignored_lines, ignored)) lines.emplace_back(line);
    }
    const auto masked = ids_.apply(fmt::format("{}\n", fmt::join(lines, "\n")));
    const auto parts = lines.empty() ? std::vector<std::string_view>{} : split(masked, '\n');
    Lines kept(parts.begin(), parts.end());
    std::erase_if(kept, [&](const std::string& line) { return poll_lines_.contains(line); });
    return kept;
  }

  // "waiting" for each poll is a progress line, and a fault changes how many polls there are.
  bool find_poll_lines(std::string_view expected, std::string_view actual) {
    std::map<std::string, std::pair<int, int>> printed;
    for (const auto& line : lines_of(expected)) ++printed[line].first;
    for (const auto& line : lines_of(actual)) ++printed[line].second;
    std::map<std::string, std::pair<int, int>> polls;
    for (const auto* ledger : {&evidence_.fault_free, &evidence_.run}) {
      for (const auto& call : ledger->calls) {
        auto& counts = polls[ids_.apply(call.request_line + ' ' + call.command)];
        if (!call.failed()) ++(ledger == &evidence_.run ? counts.second : counts.first);
      }
    }
    for (const auto& entry : printed) {
      const auto times = entry.second;
      // The last poll often prints the result instead.
      const auto keeps_step = [&](const auto& request) {
        const auto spare = request.second.first - times.first;
        return (spare == 0 || spare == 1) && request.second.second > 0 &&
               request.second.second - times.second == spare;
      };
      if (times.first > 1 && times.first != times.second &&
          std::ranges::any_of(polls, keeps_step) && !echoes(entry.first, {})) {
        poll_lines_.insert(entry.first);
      }
    }
    return !poll_lines_.empty();
  }

  AnswerDifference compare_lines(std::string_view expected_text,
                                 std::string_view actual_text) const {
    const auto expected = lines_of(expected_text);
    const auto actual = lines_of(actual_text);
    if (expected == actual) return {};

    AnswerDifference difference{Kind::wrong};
    std::map<std::string_view, int> owed;
    for (const auto& line : expected) ++owed[line];
    Lines common;
    for (const auto& line : actual) (owed[line]-- > 0 ? common : difference.extra).push_back(line);
    for (auto line = expected.rbegin(); line != expected.rend(); ++line) {
      if (owed[*line]-- > 0) difference.missing.push_back(*line);
    }
    std::ranges::reverse(difference.missing);
    if (!difference.missing.empty()) return difference;
    difference.reordered = common != expected;
    const auto is_data = [&](const std::string& line) { return echoes(line, expected); };
    // Hundreds of added lines are no progress messages, and would be slow to look up.
    constexpr std::size_t most_chatter = 1000;
    if (!difference.reordered && difference.extra.size() <= most_chatter &&
        std::ranges::none_of(difference.extra, is_data)) {
      difference.kind = Kind::chatter;
    }
    return difference;
  }

  // Whether an added line is data, whole or in part, and not the client's own words.
  bool echoes(std::string_view line, const Lines& expected) const {
    constexpr std::size_t telling = 8;  // Shorter runs of text match by chance.
    if (trim(line).empty()) return false;
    for (const auto& known : expected) {
      if (known.starts_with(line) || (line.size() >= telling && contains(known, line)) ||
          (known.size() >= telling && contains(line, known))) {
        return true;
      }
    }
    return quotes_a_reading(line) ||
           contains(bodies_,
                    line.size() >= telling ? std::string(line) : fmt::format("\n{}\n", line));
  }

  bool quotes_a_reading(std::string_view line) const {
    return !trim(line).empty() && contains(readings_, fmt::format("\n{}", line));
  }

  // A log that was still growing when the fault-free run read it may be longer after a back-off.
  // The right answer is then the truth at the moment of the read. Returns whether any had changed.
  bool allow_for_change(std::string& expected, std::string& actual) const {
    bool changed = false;
    const auto now = sources_of(evidence_.run);
    for (const auto& [name, then] : sources_of(evidence_.fault_free)) {
      const auto later = now.find(name);
      if (then.intact.empty() || later == now.end() || !later->second.last_intact) continue;
      const auto& last = *then.intact.back();
      const bool quotes_final =
          contains(expected, trim(last.text)) || contains(expected, as_json_text(last.text));
      const auto unsettled = [](const Reading* reading) { return !reading->settled; };
      if (last.settled && (quotes_final || std::ranges::none_of(then.intact, unsettled))) continue;
      const auto& last_now = *later->second.intact.back();
      const bool moved = last.text != last_now.text;
      if (last.settled && moved) continue;
      changed = changed || moved || then.intact.front()->text != later->second.intact.front()->text;
      const bool either_empty = trim(last.text).empty() || trim(last_now.text).empty();
      const auto marker = either_empty ? "" : changing_marker;
      expected = mark_readings(std::move(expected), then, marker);
      actual = mark_readings(std::move(actual), later->second, marker);
    }
    return changed;
  }

  bool read_everything_whole() const {
    const auto now = sources_of(evidence_.run);
    return std::ranges::all_of(sources_of(evidence_.fault_free), [&](const auto& entry) {
      const auto& [name, then] = entry;
      if (!then.last_intact) return true;
      const auto later = now.find(name);
      return later != now.end() && later->second.last_intact &&
             (!then.intact.back()->settled ||
              then.intact.back()->text == later->second.intact.back()->text);
    });
  }

  const Evidence& evidence_;
  TokenMask ids_;
  // All that the fakes sent, and all that was true to read, each starting on a new line.
  std::string bodies_;
  std::string readings_;
  std::set<std::string> poll_lines_;
};

}  // namespace

AnswerDifference compare_answers(const Evidence& evidence, const std::string& fault_free,
                                 const std::string& answer) {
  if (fault_free == answer) return {};
  return Comparer(evidence).compare(fault_free, answer);
}

std::vector<std::string> describe(const AnswerDifference& difference) {
  constexpr std::size_t most_shown = 6;
  std::vector<std::string> shown;
  const auto show = [&](char sign, const Lines& lines, const Lines& other) {
    for (std::size_t i = 0; i < std::min(most_shown, lines.size()); ++i) {
      // A long line is shown from just before the place where it parts from its counterpart.
      std::string_view line = lines[i];
      std::size_t same = 0;
      if (i < other.size()) same = std::ranges::mismatch(line, other[i]).in1 - line.begin();
      const std::size_t skipped = same > 60 ? same - 30 : 0;
      shown.push_back(fmt::format("{} {}{}", sign, skipped > 0 ? "..." : "",
                                  printable(line.substr(skipped), 120)));
    }
    if (lines.size() > most_shown) {
      shown.push_back(fmt::format("{} ({} more)", sign, lines.size() - most_shown));
    }
  };
  show('-', difference.missing, difference.extra);
  show('+', difference.extra, difference.missing);
  return shown;
}

}  // namespace misfire
