// A channel of an SSH connection, as a fake sees it: an exchange, opened with `Framing::channel`.
//
// The request's path is "exec", "shell" or "subsystem", and its body the command or the subsystem's
// name. Its query holds the client's variables, and its headers are "user", "host" and, with a
// terminal, "terminal". Input that is marked as text is the name of a signal.
#pragma once

#include <string>
#include <string_view>

namespace misfire {

// The first byte of each frame of the reply.
enum class ChannelFrame : char {
  output = 1,
  error_output = 2,
  exit_status = 3,  // In decimal.
  exit_signal = 4,  // Its name, without "SIG".
};

inline std::string channel_frame(ChannelFrame kind, std::string_view content) {
  // The line's end shows that no fault has shortened the status.
  const bool is_status = kind == ChannelFrame::exit_status || kind == ChannelFrame::exit_signal;
  return static_cast<char>(kind) + std::string(content) + (is_status ? "\n" : "");
}

}  // namespace misfire
