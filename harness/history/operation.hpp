// An operation is the first part of a fault's address.
#pragma once

#include <string_view>

namespace misfire {

// What an operation can do, and so which faults apply to it.
using Traits = unsigned;

namespace trait {
inline constexpr Traits transport = 1U << 0;     // It crosses a connection that can fail.
inline constexpr Traits rate_limited = 1U << 1;  // The real service throttles it, visibly.
inline constexpr Traits exit_code = 1U << 2;     // Its reply carries an exit code.
inline constexpr Traits starts_command = 1U << 3;
inline constexpr Traits inner_service = 1U << 4;  // It relies on a daemon in the guest.
inline constexpr Traits output = 1U << 5;         // It streams a command's output as it comes.
inline constexpr Traits input = 1U << 6;          // It carries a file, or a command's input.
inline constexpr Traits handle = 1U << 7;         // It names an id that the provider can forget.
inline constexpr Traits lookup = 1U << 8;         // It asks for something that may be just created.
inline constexpr Traits exit_state = 1U << 9;  // It reports an exit code that may not be there yet.
inline constexpr Traits progress = 1U << 10;   // Its stream is how it reports failure.
inline constexpr Traits reads_data = 1U << 11;  // It reads a file or a log.
inline constexpr Traits race = 1U << 12;  // What it starts ends in a race that can go either way.
inline constexpr Traits runs_programs = 1U << 13;     // The command that it starts runs in a guest.
inline constexpr Traits self_description = 1U << 14;  // It tells of the service, and of no work.
inline constexpr Traits real = 1U << 15;              // A real server answers it, at its own pace.
inline constexpr Traits out_of_reach = 1U << 16;  // That server's processes cannot be signalled.
inline constexpr Traits http = 1U << 17;  // It came over HTTP, so a gateway can answer or spoil it.
// It can remove a resource, whatever its method. A stop does that to an `AutoRemove` container.
inline constexpr Traits removes = 1U << 18;
// A request has these by the way that it came, whatever its operation.
inline constexpr Traits of_the_way = transport | http;
}  // namespace trait

// How the end of a reply shows on the wire.
enum class Framing { sized, chunked, until_close, websocket, channel };

struct Operation {
  std::string_view name;  // provider.verb
  std::string_view about;
  Traits traits = 0;                 // Besides `of_the_way`.
  std::string_view inner_service{};  // That daemon, with `trait::inner_service`.

  std::string_view provider() const { return name.substr(0, name.find('.')); }
  std::string_view verb() const { return name.substr(name.find('.') + 1); }
};

}  // namespace misfire
