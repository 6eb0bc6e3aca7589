#include "harness/judge/starts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/base/strings.hpp"
#include "harness/judge/evidence.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

std::string json_quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// The client asked for one start, however often the service then ran the command again.
std::vector<Start> starts_in(const Ledger& ledger, bool programs) {
  std::vector<Start> starts;
  const auto add = [&](const Execution& line, const ProgramStart* program) {
    Start start{&line, program, program != nullptr ? program->end : line.end, line.exit_reported};
    // A service runs on after its client, which cannot have known of that end.
    if (start.end && ledger.ended.order != 0 && start.end->stamp.order > ledger.ended.order)
      start.end.reset();
    const auto first =
        !line.restart_of ? starts.end() : std::ranges::find_if(starts, [&](const Start& earlier) {
          return earlier.line == &ledger[*line.restart_of] && earlier.command() == start.command();
        });
    if (first == starts.end()) return starts.push_back(start);
    first->end = start.end;
    first->exit_reported = start.exit_reported;
  };
  if (programs) {
    for (const auto& program : ledger.programs) add(ledger[program.execution], &program);
  } else {
    for (const auto& line : ledger.executions) add(line, nullptr);
  }
  return starts;
}

// Its words, with the program's full name, and the content of each file that the client put there
// in place of that file's name.
std::string by_content(const Start& start) {
  if (start.program == nullptr) return {};
  auto text = start.command();
  for (const auto& file : start.program->files) {
    if (file.first == "<") continue;
    text = replace_all(text, file.first, fmt::format("<file {:x}>", stable_hash(file.second)));
  }
  const auto word = start.command().substr(0, start.command().find(' '));
  return text.starts_with(word) ? start.program->executable + text.substr(word.size()) : text;
}

std::vector<Starts> pair_up(const Evidence& evidence, bool programs) {
  std::vector<Starts> all;
  // No command holds a NUL, so the two other kinds of key cannot meet one.
  std::map<std::string, std::size_t> by_key;
  const auto place_of = [&](const Start& start, bool by_name_alone) -> Starts& {
    const bool declared = start.program != nullptr && !start.program->same_as.empty();
    const auto name = declared ? '\0' + start.program->same_as
                               : evidence.name_of(Reference::commands, start.command());
    auto index = all.size();
    if (const auto named = by_key.find(name); named != by_key.end()) index = named->second;
    if (const auto content = evidence.has_new_names ? by_content(start) : ""; !content.empty()) {
      const auto first = by_key.emplace(content + '\0', index).first->second;
      if (index == all.size() && !by_name_alone) index = first;
    }
    by_key.emplace(name, index);
    return index == all.size() ? all.emplace_back() : all[index];
  };
  for (const auto& start : starts_in(evidence.fault_free, programs))
    place_of(start, true).fault_free.push_back(start);
  for (const auto& start : starts_in(evidence.run, programs))
    place_of(start, false).run.push_back(start);
  return all;
}

bool is_subsequence(const Texts& shorter, const Texts& longer) {
  auto next = shorter.begin();
  for (const auto word : longer) next += next != shorter.end() && *next == word ? 1 : 0;
  return next == shorter.end();
}

// "python" for "python3.11"
std::string_view without_version(std::string_view program) {
  const bool is_installed = !contains(program, "/");
  return is_installed ? program.substr(0, program.find_last_not_of("0123456789.-") + 1) : program;
}

bool are_alike(const ProgramStart& baseline, const ProgramStart& other, Resemblance wanted) {
  // A scenario that gives the other a rule of its own has said that they differ.
  if (!baseline.side_effects || !other.side_effects ||
      (!other.rule.empty() && baseline.rule != other.rule))
    return false;
  const auto ours = split(baseline.command, ' ');
  auto theirs = split(other.command, ' ');
  if (ours.empty() || theirs.empty() ||
      (ours.front() != theirs.front() &&
       without_version(baseline.executable) != without_version(other.executable)))
    return false;
  if (wanted == Resemblance::same_program) return true;
  theirs.front() = ours.front();
  if (ours.size() != theirs.size())
    return is_subsequence(ours, theirs) || is_subsequence(theirs, ours);
  const auto [our_word, their_word] = std::ranges::mismatch(ours, theirs);
  return our_word == ours.end() || std::equal(our_word + 1, ours.end(), their_word + 1);
}

}  // namespace

std::string_view Start::input() const {
  const bool has_input =
      program != nullptr && !program->files.empty() && program->files.back().first == "<";
  return has_input ? program->files.back().second : std::string_view();
}

std::vector<Starts> pair_programs(const Evidence& evidence) {
  return pair_up(evidence, true);
}

std::vector<Starts> pair_lines(const Evidence& evidence) {
  return pair_up(evidence, false);
}

bool knew_outcome(const Ledger& run, const Start& earlier, const Start& later) {
  const auto moment = later.started().order;
  if (!earlier.end || earlier.end->stamp.order > moment) return false;
  if (earlier.line == later.line) return true;
  return earlier.exit_reported && std::ranges::any_of(run.readings, [&](const Reading& reading) {
           const auto& call = run.calls[reading.call];
           // A kill is news that a damaged reply may still carry.
           const bool arrived = call.intact() || (call.delivered && !earlier.ran_to_its_end());
           return reading.is_final && reading.source.name == earlier.line->command && arrived &&
                  call.asked.order < later.line->started.order &&
                  call.shape.ended >= earlier.end->stamp.at;
         });
}

std::vector<LookAlike> look_alikes(const std::vector<Starts>& programs, Resemblance wanted) {
  std::vector<LookAlike> found;
  for (const auto& other : programs) {
    if (!other.fault_free.empty()) continue;
    const Starts* nearest = nullptr;
    for (const auto& baseline : programs) {
      if (&baseline == &other) break;
      // Of `job 1` and `job 2`, the one that did not start is likelier to have been replaced.
      if (nearest != nullptr && nearest->falls_short()) break;
      const bool came_before = !baseline.run.empty() && baseline.run.front().started().order <
                                                            other.run.front().started().order;
      if ((baseline.falls_short() || came_before) &&
          are_alike(*baseline.example().program, *other.example().program, wanted))
        nearest = &baseline;
    }
    if (nearest != nullptr) found.push_back({nearest, &other});
  }
  return found;
}

std::string LookAlike::how_to_decide() const {
  const auto& first = baseline->example().command();
  const auto& second = other->example().command();
  const std::string shared(first.begin(), std::ranges::mismatch(first, second).in1);
  return fmt::format(
      "If they are one command, add: {}\nIf they are not, add: {}",
      rule_to_paste(*other->example().program, glob_for(shared) + '*', R"(, "one_command": true)"),
      rule_to_paste(*other->example().program, glob_for(second), ""));
}

std::string rule_to_paste(std::string_view glob, std::string_view keys) {
  return fmt::format(R"("world": {{"commands": [{{"match": {}{}}}]}})", json_quoted(glob), keys);
}

std::string rule_to_paste(const ProgramStart& program, std::string_view glob,
                          std::string_view keys) {
  return rule_to_paste(glob, concat({keys, program.is_real ? R"(, "runs": true)" : ""}));
}

std::string answer_setting_to_paste(std::string_view key, std::string_view glob) {
  return fmt::format(R"("answer": {{"{}": [{}]}})", key, json_quoted(glob));
}

}  // namespace misfire
