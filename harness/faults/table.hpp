// The fault table. Validation, injection, search, shrinking and `misfire list` all read it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/history/ledger.hpp"

namespace misfire {

class Effect;
class Exchange;
class Server;

struct Parameter {
  enum class Type { flag, number, duration, text, choice };
  std::string_view name;
  Type type = Type::flag;
  std::optional<Value> fallback;  // If there is none, `about` says what happens without it.
  std::string_view about;
  std::vector<std::string> choices{};
  std::int64_t least = 0;
  std::int64_t most = std::int64_t{1} << 40;
};

enum class Fairness {
  fair,    // A correct client notices it or rides it out. The default search tries these.
  harsh,   // So could a very careful one, but real services are seldom seen to do it.
  hidden,  // The protocol gives the client no way to tell.
};

// One way to try a fault on a call.
struct Variant {
  Parameters with{};
  Fairness fairness = Fairness::fair;
  bool persistently_too = false;
  // Narrows it by the command that the call concerns, which is null if there is none.
  bool (*only_if)(const Execution* command) = nullptr;
};

struct Strike {
  Exchange& exchange;
  const Fault& fault;
  std::size_t index = 0;  // In the plan.
  std::size_t stage = 0;  // Among the effects on this exchange.
  Duration window_end{};
};

struct FaultKind {
  std::string_view name;
  std::string_view took_effect;
  std::string_view client_sees;
  std::vector<Parameter> parameters{};
  Traits needs = trait::transport;
  std::unique_ptr<Effect> (*effect)(const Strike&) = nullptr;
  // What the search tries on a call, simplest first.
  std::vector<Variant> (*variants)(const Call&) = nullptr;
  // Set if the fault can also strike a provider `at` a time. Returns whether it did anything.
  bool (*at_time)(Server&, const Fault&) = nullptr;
  bool windowed = false;     // It also strikes every matching request in the next `for`.
  bool destructive = false;  // It can lose work for good, so success cannot be demanded.
  bool harmless = false;     // Every client must succeed in spite of it.
  bool endless = false;      // Only a timeout ends it, which is slow on the real clock.
  bool at_connect = false;   // It strikes the connection attempt that would carry the request.

  const Parameter* parameter(std::string_view wanted) const;
};

// Likeliest to find a bug first.
const std::vector<FaultKind>& fault_kinds();
const FaultKind* find_fault_kind(std::string_view name);
std::vector<std::string> fault_names();

}  // namespace misfire
