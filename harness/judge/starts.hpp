// Pairs each start of a command in a run with its counterparts in the fault-free run.
#pragma once

#include <string>
#include <vector>

#include "harness/history/ledger.hpp"

namespace misfire {

class Evidence;

// A command line, or one program in it.
struct Start {
  const Execution* line = nullptr;
  const ProgramStart* program = nullptr;  // Null for the line as a whole.
  // How it ended. If the service restarted it, how its last run did.
  std::optional<End> end{};
  bool exit_reported = false;

  const std::string& command() const {
    return program != nullptr ? program->command : line->command;
  }
  Stamp started() const { return program != nullptr ? program->started : line->started; }
  // What a program was given on standard input, as in `echo SQL | psql`.
  std::string_view input() const;
  bool has_side_effects() const { return program != nullptr && program->side_effects; }
  bool ran_to_its_end() const { return end && end->cause == Cause::itself; }
  bool succeeded() const { return ran_to_its_end() && end->exit_code == 0; }
};

// The starts of one command in both runs.
struct Starts {
  std::vector<Start> fault_free;
  std::vector<Start> run;

  const Start& example() const { return (fault_free.empty() ? run : fault_free).front(); }
  bool falls_short() const { return run.size() < fault_free.size(); }
};

// Two commands are one if their words are the same, but for noise, the spelling of the program's
// path and the names of uploaded files with the same content, or if a rule says so.
std::vector<Starts> pair_programs(const Evidence& evidence);
std::vector<Starts> pair_lines(const Evidence& evidence);

// Whether the client could tell how `earlier` had ended by the time that it started `later`.
bool knew_outcome(const Ledger& run, const Start& earlier, const Start& later);

// A command that only this run has, and that is like another. It
// may be a retry or a different step, and only the scenario can say which.
struct LookAlike {
  const Starts* baseline = nullptr;
  const Starts* other = nullptr;

  // The scenario's lines for either answer.
  std::string how_to_decide() const;
};

enum class Resemblance {
  same_program,
  nearly_same_words,  // One word differs, or some are added.
};

std::vector<LookAlike> look_alikes(const std::vector<Starts>& programs, Resemblance wanted);

// A line to paste into a scenario: a rule for `glob` with `keys`.
std::string rule_to_paste(std::string_view glob, std::string_view keys);
// The same for a program that was seen. One that really ran must go on doing so.
std::string rule_to_paste(const ProgramStart& program, std::string_view glob,
                          std::string_view keys);
std::string answer_setting_to_paste(std::string_view key, std::string_view glob);

}  // namespace misfire
