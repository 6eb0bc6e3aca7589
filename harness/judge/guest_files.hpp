// What a run leaves in its guests' files, and what else it handed over.
#pragma once

#include <string>
#include <vector>

#include "harness/judge/evidence.hpp"

namespace misfire {

struct Shortfall {
  std::string subject;  // The path, or the command whose input it was.
  std::string what;     // "/etc/app.conf was never written"
  bool is_a_file = true;
  bool hidden = false;  // It went with a guest that was replaced.
};

// What the fault-free run stored, and this run did not store in the same way.
std::vector<Shortfall> missing_writes(const Evidence& evidence);

// A command line that added to a file, or edited it, more often than in the fault-free run.
struct RepeatedChange {
  const Execution* line = nullptr;
  std::string path;
  std::size_t times = 0;
  std::size_t baseline_times = 0;
  bool appends = true;
  bool may_be_a_log = false;
};

std::vector<RepeatedChange> repeated_changes(const Evidence& evidence);

}  // namespace misfire
