// What a scenario says of every guest: the files that it starts with, and what commands do.
#pragma once

#include <map>
#include <memory>
#include <optional>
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
  bool runs = false;  // A real guest runs the command, and the rule only says how to judge it.
};

// What a guest's image runs by default, when nothing is known of that.
inline constexpr const char* image_command = "/entrypoint";

// A file grows by one piece at a time, evenly over `takes`, from the start of the run.
struct FileSpec {
  Pieces pieces;
  Duration takes{};
};

using FileSpecs = std::map<std::string, FileSpec>;

// The files that a real guest starts with.
struct RealImage {
  std::string glob;  // On the name of a guest's image.
  // By its path in the guest, the file or folder of this machine that is there.
  std::map<std::string, std::string> shares{};
  bool is_foreign = false;  // Its programs are for another processor.
  std::string config{};     // As JSON, if it came with one. The rest is from there.
  Pieces environment{};
  Pieces entrypoint{};
  Pieces command{};

  bool is_the_machines() const { return !shares.contains("/"); }
};

class Jail;
class JailWatcher;
class WorldView;
struct JailSpec;

struct GuestSpec {
  std::vector<CommandRule> commands;
  FileSpecs files;
  // What follows is set only for a real guest. The first image that fits is used.
  std::unique_ptr<Jail> (*make_jail)(WorldView&, const JailSpec&, JailWatcher&) = nullptr;
  std::vector<RealImage> images{};
  std::optional<Duration> busy_limit{};
};

}  // namespace misfire
