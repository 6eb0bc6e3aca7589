#include "harness/clients/tracer/stacks/marker.hpp"

#include <sys/syscall.h>

#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"

namespace misfire::tracer {
namespace {

StackFrame read_frame(std::string_view record) {
  auto fields = split(record, '\x1f');
  fields.resize(5);
  return {std::string(fields[0]), static_cast<int>(parse_integer(fields[1]).value_or(0)),
          std::string(fields[2]), fields[3].empty() ? 0 : stable_hash(fields[3]),
          !fields[4].empty()};
}

// Empty unless the call asks for the status of a path with that start.
std::string text_after(std::string_view prefix, const Syscall& call) {
  constexpr std::size_t longest = std::size_t{1} << 18;
  const bool has_folder = call.number() == SYS_newfstatat || call.number() == SYS_statx;
  if (!has_folder && call.number() != SYS_stat) return "";
  const auto address = call.argument(has_folder ? 1 : 0);
  const auto path = address == 0 ? "" : call.tracee().read_path(address, longest);
  return path.starts_with(prefix) ? path.substr(prefix.size()) : "";
}

}  // namespace

std::string read_mark(const Syscall& call) {
  return text_after("/proc/misfire-mark/", call);
}

std::optional<Marker> read_marker(const Syscall& call) {
  const auto text = text_after("/proc/misfire-stack/", call);
  if (text.empty()) return std::nullopt;
  const auto records = split(text, '\x1e');
  Marker marker;
  if (records[0] == "connect") {
    marker.target = Marker::Target::connect;
  } else if (records[0] != "child") {
    auto numbers = split(records[0], ':');
    numbers.resize(2);
    marker = {Marker::Target::socket, static_cast<int>(parse_integer(numbers[0]).value_or(-1)),
              static_cast<std::int32_t>(parse_integer(numbers[1]).value_or(0))};
  }
  for (std::size_t i = 1; i < records.size(); ++i) marker.frames.push_back(read_frame(records[i]));
  return marker;
}

}  // namespace misfire::tracer
