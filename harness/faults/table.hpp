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
class Pipeline;
class ServerControl;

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
  rare,    // A client can notice it too, but real services seldom do it.
  hidden,  // The protocol gives the client no way to tell.
};

// A call of a run that the search may add a fault to.
struct Target {
  const Call& call;
  const Execution* execution = nullptr;  // The command that it starts, if any.
  bool does_work = false;                // That command has side effects.
  bool runs_a_repeatable = false;        // A rule says so of one of its programs.
  bool has_an_effect = false;            // It starts, makes, changes or removes something.
  bool has_a_rival = false;              // A request about the same thing is waiting for its turn.
  bool is_started_again = false;         // The client is, after a crash.
};

// One way to try a fault on a call.
struct Variant {
  Parameters with{};
  Fairness fairness = Fairness::fair;
  bool persistently_too = false;
  bool endless = false;  // See `FaultKind::endless`.
};

struct Injection {
  Pipeline& pipeline;
  const Fault& fault;
  std::size_t index = 0;  // In the plan.
  std::size_t stage = 0;  // Among the effects on this exchange.
  Duration window_end{};
};

enum class TookEffect { no, yes, late, in_part, if_ran, if_after_effect };

// Faults that a client handles in one place, and so tends to get wrong together.
enum class FaultClass { connection, error, delay, partial, exit, outage };

std::string_view to_string(TookEffect took_effect);
std::string_view to_string(FaultClass fault_class);
std::vector<std::string> fault_class_names();

struct FaultKind {
  std::string_view name;
  TookEffect took_effect = TookEffect::yes;
  FaultClass fault_class = FaultClass::connection;
  std::string_view client_sees;
  std::vector<Parameter> parameters{};
  Traits needs = trait::transport;
  std::unique_ptr<Effect> (*effect)(const Injection&) = nullptr;
  // What the search tries on a call, simplest first.
  std::vector<Variant> (*variants)(const Target&) = nullptr;
  // Whether the protocol left the client no way to notice what the fault did to `call` at `moment`.
  bool (*hides)(const Call& call, Duration moment) = nullptr;
  // Set if the fault can also be injected into a provider `at` a time. Returns whether it did
  // anything.
  bool (*at_time)(ServerControl&, const Fault&) = nullptr;
  bool windowed = false;     // The fault also hits every matching request in the next `for`.
  bool destructive = false;  // The fault can lose work for good, so success cannot be demanded.
  bool harmless = false;     // Every client must succeed in spite of it.
  bool endless = false;      // Only a timeout ends it, which is slow on the real clock.
  bool at_connect = false;   // The fault hits the connection attempt that would carry the request.

  bool at_handshake = false;  // The fault admits the connection, and holds up its TLS handshake.
  bool on_recovery = false;   // The default search also tries it on the requests of a recovery.
  // The default search also tries it between the first and last of a class, on these requests.
  bool on_every_start = false;
  bool on_every_read = false;
  bool changes_outcome = false;  // The command really ends differently, so other faults go with it.
  bool stops_the_client = false;  // So it may have no chance to clean up.

  const Parameter* parameter(std::string_view wanted) const;
};

// Likeliest to find a bug first.
const std::vector<FaultKind>& fault_kinds();
const FaultKind* find_fault_kind(std::string_view name);
std::vector<std::string> fault_names();

inline bool always_hidden(const Call& /*call*/, Duration /*moment*/) {
  return true;
}
// For a fault that closes the connection.
Parameter close_parameter();

}  // namespace misfire
