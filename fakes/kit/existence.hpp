// The rules that hosted services share about what exists under a name.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "harness/provider/provider.hpp"

namespace misfire {

// Unless the scenario lists what exists, any name is taken to have been there all along.
class AssumedNames {
 public:
  explicit AssumedNames(bool scenario_lists_names) : assumes_(!scenario_lists_names) {}

  bool covers(const std::string& name) const {
    return assumes_ && !name.empty() && !excluded_.contains(name);
  }
  // For a name that is known by now, or that the client tries to create and so expects to be free.
  void exclude(const std::string& name) { excluded_.insert(name); }

 private:
  bool assumes_;
  std::set<std::string> excluded_;
};

// The status that a gateway gives every request to what was killed. A replacement answers itself.
inline std::optional<int> status_after(Kill::Then then) {
  if (then == Kill::Then::replaced) return std::nullopt;
  return then == Kill::Then::dead ? 502 : 404;
}

}  // namespace misfire
