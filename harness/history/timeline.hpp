// A ledger's records as one sequence of events, for people and for comparing runs.
#pragma once

#include <string>
#include <vector>

#include "harness/history/ledger.hpp"

namespace misfire {

struct Event {
  Stamp stamp;
  std::string actor;  // "client", "FAULT" or a provider.
  std::string text;
  std::optional<std::size_t> connection{};
  std::string mark{};                     // Why a finding points at it.
  std::string to{};                       // The actor that a request or a reply goes to.
  std::optional<Duration> waits_until{};  // For a request whose reply a fault holds up for good.
  std::string detail{};                   // In a transcript, a body or what was printed.
  std::string line{};  // For a request, the user's line that made it: "deploy.py:12".
};

std::vector<Event> timeline(const Ledger& ledger);

// Leaves out the set-up before the first fault. If the rest is long, it keeps only its end, and
// what surrounds its first faults and the marked event.
std::vector<bool> events_to_show(const std::vector<Event>& events);

}  // namespace misfire
