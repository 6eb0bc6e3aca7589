// Faults and plans, as a scenario file has them. `misfire list faults` is the reference.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "misfire/duration.hpp"

namespace misfire {

using Value = std::variant<bool, std::int64_t, Duration, std::string>;
using Parameters = std::map<std::string, Value, std::less<>>;

/// For `Fault::times`: the fault never clears.
inline constexpr int always = -1;

/// For example `{.on = "sandbox.exec", .fault = "cut", .with = {{"after_bytes", 10}}}`.
struct Fault {
  std::string on{};     ///< An operation, or a provider if `with` has "at".
  std::string fault{};  ///< The kind of fault.
  std::string match{};  ///< A glob on the command or target. Empty matches every request.
  int nth = 1;          ///< The first matching request to inject it into, from 1.
  int times = 1;        ///< How many matching requests in a row, or `always`.
  Parameters with{};

  bool operator==(const Fault&) const = default;
};

using Plan = std::vector<Fault>;

/// Writes the fault as findings name it: `cut (after_bytes 10) on sandbox.exec #1`.
std::ostream& operator<<(std::ostream& out, const Fault& fault);

}  // namespace misfire
