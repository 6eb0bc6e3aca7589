// What a scenario says of every guest: the files that it starts with, and what commands do.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "misfire/duration.hpp"

namespace misfire {

using Pieces = std::vector<std::string>;

struct CommandRule {
  std::string match;
  Pieces out{};
  Pieces err{};
  int exit = 0;
  Duration takes{};
  bool repeatable = false;
  bool ignores_term = false;
  bool missing = false;
  bool one_command = false;
  bool forever = false;   // The command prints at once, and runs until it is stopped.
  bool optional = false;  // Success does not depend on it.
  std::string image{};    // A glob. The rule then holds only in containers of such an image.
  std::map<std::string, std::string> files{};  // What it has written, if it ends well.
};

// A file grows by one piece at a time, evenly over `takes`, from the start of the run.
struct FileSpec {
  Pieces pieces;
  Duration takes{};
};

using FileSpecs = std::map<std::string, FileSpec>;

struct GuestSpec {
  std::vector<CommandRule> commands;
  FileSpecs files;
};

}  // namespace misfire
