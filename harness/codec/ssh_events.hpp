// What is left of an SSH connection once the bridge has taken off its encryption, its sign-in and
// its flow control. Unlike the bytes on the wire, these events are the same in every run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace misfire {

// The bridge sends it first, so that a session knows what follows.
inline constexpr std::string_view ssh_preface{"\0SSH events\n", 12};

// A connection's channels are numbered from 1, and no number is used twice.
using ChannelId = std::int32_t;

struct SshEvent {
  enum class Kind : char {
    // From the client, about the connection.
    host,        // The name that it connected to, if that is one of the scenario's.
    user,        // It has signed in.
    keep_alive,  // Or any other traffic that is no event.
    unmodelled,  // What it asked for and was refused.
    // From the client, about a channel.
    terminal,  // Its type.
    variable,  // NAME=VALUE
    exec,
    shell,
    subsystem,
    signal,
    // From either side.
    data,
    end_of_data,
    close,
    // From the server.
    accept,
    refuse,
    error_data,
    exit_status,
    exit_signal,
    silence,  // Nothing crosses the connection from now on.
  };

  Kind kind = Kind::keep_alive;
  ChannelId channel = 0;
  std::string_view bytes{};

  std::string encoded() const;
  // Takes one off the front of `input`, and points into it. Nothing if no whole one is there.
  static std::optional<SshEvent> take(std::string_view& input);
};

}  // namespace misfire
