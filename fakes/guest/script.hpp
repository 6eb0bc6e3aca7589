// Everything that a command will do, decided when it starts. Nothing is ever really executed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fakes/guest/spec.hpp"
#include "harness/service/command.hpp"

namespace misfire {

struct Output {
  Channel channel = Channel::out;
  std::string bytes;
  Duration at{};  // From the start of the command.
};

struct Script {
  std::string command{};
  std::string same_as{};         // As in `ProgramStart`.
  std::vector<Output> output{};  // In order of time.
  int exit = 0;
  std::optional<Duration> takes = Duration::zero();  // Without it, the command never ends.
  bool side_effects = false;
  bool ignores_term = false;
  bool copies_stdin = false;  // It runs until its input ends.
  bool settled = true;        // False if the same command could print more at a later time.
  bool modelled = true;       // A built-in, and not a program that a rule answers or an opaque one.
  bool opaque = false;
  bool missing = false;  // There is no such executable, so only a shell can start.

  static Script printing(std::string out);
  static Script failing(std::string err, int exit = 1);
  static Script from(const CommandRule& rule);

  std::string text(Channel channel) const;
  void slow_down(const Slowdown& slowdown);
};

}  // namespace misfire
