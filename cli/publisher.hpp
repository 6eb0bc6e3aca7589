// Takes a command's outcomes to the terminal, to CI and to the report files.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "cli/options.hpp"
#include "scenarios/format/known.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

class Publisher {
 public:
  explicit Publisher(const Options& options);

  // Applies --known and --accept, and settles the verdict.
  void mark_known(Outcome& outcome);
  // A file that cannot be written must not cost the user the findings, so its error waits.
  void try_writing(const std::function<void()>& write);
  // Saves the new findings as scenarios, and any files that were asked for.
  void save(Outcome& outcome, const std::function<const Scenario&(const Finding&)>& scenario_of);
  // Prints it at once.
  void add(Outcome outcome);
  // Writes the reports, and returns the exit status or throws the errors that waited.
  int finish();

 private:
  void print(const std::string& text);

  const Options& options_;
  std::optional<KnownFindings> known_;
  std::vector<Outcome> outcomes_;
  std::set<std::string> unwritten_;
};

// Whether `descriptor` is a terminal that can redraw a line.
bool is_terminal(int descriptor);

}  // namespace misfire
