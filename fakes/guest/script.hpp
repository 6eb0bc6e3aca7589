// Everything that a command will do, decided when it starts. Nothing is ever really executed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fakes/guest/spec.hpp"

namespace misfire {

enum class Channel { out = 1, err = 2 };

struct Output {
  Channel channel = Channel::out;
  std::string bytes;
  Duration at{};  // From the start of the command.
};

struct Script {
  std::string command{};
  std::string same_as{};         // As in `Execution`.
  std::vector<Output> output{};  // In order of time.
  int exit = 0;
  std::optional<Duration> takes = Duration::zero();  // Without it, the command never ends.
  bool side_effects = false;
  bool ignores_term = false;
  bool copies_stdin = false;  // It runs until its input ends.
  bool settled = true;        // False if the same command could print more at a later time.
  bool killed = false;        // It ends by SIGKILL, through a fault.
  bool missing = false;       // There is no such executable, so only a shell can start.

  static Script printing(std::string out);
  static Script failing(std::string err, int exit = 1);
  static Script from(const CommandRule& rule);

  std::string text(Channel channel) const;
  // Has a fault kill the command once it has printed this much.
  void kill_after(std::size_t bytes);
};

}  // namespace misfire
