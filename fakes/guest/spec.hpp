// The `world` of a scenario: what exists before the client starts, and what commands do.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "misfire/fault.hpp"

namespace misfire {

namespace declared {
struct Spec;
}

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
};

// A file grows by one piece at a time, evenly over `takes`, from the start of the run.
struct FileSpec {
  Pieces pieces;
  Duration takes{};
};

using FileSpecs = std::map<std::string, FileSpec>;

struct ContainerSpec {
  std::string name;
  std::string image = "busybox";
  std::string service{};  // Its Compose service, if not its name.
  std::vector<std::string> command{"sleep", "infinity"};
  std::map<std::string, std::string> labels{};
  FileSpecs files{};
  std::string logs{};
  bool running = true;
  bool restarts = false;  // It comes back with its daemon.
};

// How a VM shows that it lost the transport to a command.
enum class VmStyle {
  modal,  // Exit -1, with the output so far.
  sail,   // Exit -1, with no output.
  e2b,    // A broken connection, which clients raise.
  local,  // There is no transport to lose.
};

struct WorldSpec {
  std::vector<CommandRule> commands;
  FileSpecs files;
  std::vector<ContainerSpec> containers{{.name = "box"}};
  std::vector<std::string> missing_images;  // Globs.
  Duration sandbox_idle_limit = std::chrono::minutes(2);
  VmStyle vm_style = VmStyle::modal;
  std::shared_ptr<const declared::Spec> own_api{};  // Null if the scenario declares no routes.
};

}  // namespace misfire
