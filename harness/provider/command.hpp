// A command as events. Faults filter these, and a fake only encodes what comes out.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "misfire/duration.hpp"

namespace misfire {

enum class Channel { out = 1, err = 2 };

struct Slowdown {
  Duration by{};
  bool ignores_term = false;
};

// The command's first program with side effects ends with another exit code.
struct ForcedExit {
  int exit_code = 1;
  bool of_a_repeatable = false;  // Its first that a rule calls repeatable does so instead.
};

// How a command is to start.
struct CommandStart {
  bool runs = true;  // Otherwise it only seems to start.
  std::optional<Slowdown> slowdown{};
  std::optional<ForcedExit> fails_with{};
  bool race_reversed = false;  // A race at its end goes the less usual way.
};

struct CommandEvent {
  enum class Kind {
    started,  // `bytes` is all that it will print from now on, if that is known.
    output,
    exit,
    lost,  // The service has lost the command, and will never learn how it ends.
  };
  Kind kind = Kind::output;
  std::optional<std::string_view> bytes{};
  Channel channel = Channel::out;
  int exit_code = 0;
};

using CommandSink = std::function<void(const CommandEvent&)>;

// What the way from a command to a sink can do, and so which filters belong on it.
struct CommandPath {
  bool can_be_lost = false;
  bool loses_all_output = false;   // Once it is lost.
  bool leads_to_reply = false;     // Otherwise it leads to the service's own record of the command.
  bool splits_characters = false;  // JSON text, for one, cannot hold half a character.
};

// What a reply says of a command's end.
struct ExitStatus {
  std::optional<std::int64_t> code{};  // Nothing while it is not known.
  bool lost = false;

  bool operator==(const ExitStatus&) const = default;
};

}  // namespace misfire
