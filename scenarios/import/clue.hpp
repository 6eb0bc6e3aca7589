// What every reader of evidence gives. The path is the only text that a clue takes from the
// evidence, so nothing else in a log can reach a draft or the terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "misfire/fault.hpp"

namespace misfire::importer {

enum class Symptom {
  none,  // A request that did not fail, as far as the evidence shows.
  refused,
  refused_stream,  // HTTP/2 promises that the server did not act on it.
  closed,
  timed_out,
  status,
  forgotten_exec,
  name_taken,
  restart,
  gone,  // The sandbox no longer exists.
};

using Details = unsigned;

namespace sign {
inline constexpr Details reset = 1U << 0;
inline constexpr Details mid_reply = 1U << 1;  // The reply had begun.
inline constexpr Details chunked = 1U << 2;
inline constexpr Details websocket = 1U << 3;
inline constexpr Details persistent = 1U << 4;  // Every attempt failed.
inline constexpr Details reused = 1U << 5;      // The connection came from a pool.
inline constexpr Details graceful = 1U << 6;
inline constexpr Details vague = 1U << 7;    // Much besides a network gives this error.
inline constexpr Details piped = 1U << 8;    // A local pipe gives it too.
inline constexpr Details unnamed = 1U << 9;  // Any other hint at its operation is better.
inline constexpr Details outer = 1U << 10;   // The error wraps a cause, maybe on the next line.
}  // namespace sign

// Either part may be empty. The path has no host and no query.
struct Target {
  std::string_view method{};
  std::string path{};
  bool websocket = false;
};

struct Clue {
  Symptom symptom = Symptom::none;
  Details details = 0;
  std::string_view reader{};  // What kind of evidence it came from.
  std::size_t place = 0;      // A line, or an entry of a HAR file, from 1.
  Target target{};
  std::string_view operation{};  // The likely one, for when there is no path.
  std::string call{};            // The operation that its stack frames name.
  std::vector<std::string_view> guesses{};
  int status = 0;
  std::optional<std::int64_t> received{};  // Bytes of the body, and how many it should have had.
  std::optional<std::int64_t> length{};
  std::optional<Duration> down{};
  std::optional<Duration> timeout{};  // The client's.
  // Hashes of an error's line, without and with its numbers, to tell a copy from a new attempt.
  std::size_t form = 0;
  std::size_t wording = 0;

  bool has(Details wanted) const { return (details & wanted) != 0; }
};

using Clues = std::vector<Clue>;

}  // namespace misfire::importer
