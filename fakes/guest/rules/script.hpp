// What a program that is not modelled will do: one that a rule answers, or an opaque one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fakes/guest/rules/spec.hpp"
#include "harness/provider/command.hpp"

namespace misfire {

struct Output {
  Channel channel = Channel::out;
  std::string bytes;
  Duration at{};  // From the start of the command.
};

struct Script {
  std::string command{};
  std::string rule{};  // As in `ProgramStart`, like `same_as`.
  std::string same_as{};
  std::vector<Output> output{};  // In order of time.
  int exit = 0;
  std::optional<Duration> takes = Duration::zero();  // Without it, the program never ends.
  bool side_effects = false;
  bool ignores_term = false;
  bool optional = false;
  bool opaque = false;
  std::map<std::string, std::string> files{};

  static Script printing(std::string out);
  static Script from(const CommandRule& rule);
};

// When piece `index` of `count` is due, if they come evenly and the last comes at `takes`.
Duration piece_time(std::size_t index, std::size_t count, Duration takes);

}  // namespace misfire
