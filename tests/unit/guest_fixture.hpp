// Runs a command in a fresh guest, with no protocol around it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fakes/guest/kernel/process.hpp"
#include "fakes/guest/rules/spec.hpp"
#include "harness/history/ledger.hpp"

namespace misfire::guest {

struct Trial {
  std::string script{};  // For `bash -c`, unless there are `arguments` or a `program`.
  Words arguments{};
  Program program{};
  std::string input{};
  bool terminal = false;                       // The input is typed on one.
  std::map<std::string, std::string> files{};  // By path, which may be relative to `folder`.
  FileSpecs scenario_files{};
  std::vector<CommandRule> rules{};
  std::string folder = "/work";
  std::string user = "root";
  Environment environment{{"HOME", "/root"}, {"PATH", "/usr/local/bin:/usr/bin:/bin"}};
  Duration timeout = std::chrono::hours(1);  // Of simulated time.
};

struct TrialFile {
  FileStatus status;
  std::string bytes;  // A file's content or a link's target.
};

struct TrialResult {
  std::string out;
  std::string err;
  std::optional<int> exit;                 // Nothing if it never ended.
  Duration took{};                         // Until it ended.
  std::map<std::string, TrialFile> files;  // All that is below the folder, by relative path.
  std::vector<std::string> inconclusive_reasons;
  Ledger ledger;
};

TrialResult run_in_guest(const Trial& trial);

}  // namespace misfire::guest
