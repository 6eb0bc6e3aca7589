// Which mistake a violation shows, and at which request the client made it.
#pragma once

#include <memory>
#include <string_view>

#include "harness/judge/invariant.hpp"

namespace misfire {

// These are in reports and known-findings files. docs/findings.md explains each.
namespace mistake {
inline constexpr std::string_view blind_retry = "blind_retry";
inline constexpr std::string_view unchecked_result = "unchecked_result";
inline constexpr std::string_view hidden_loss = "hidden_loss";
inline constexpr std::string_view race = "race";
inline constexpr std::string_view split_read = "split_read";
inline constexpr std::string_view leak = "leak";
inline constexpr std::string_view no_clean_up = "no_clean_up";
inline constexpr std::string_view no_deadline = "no_deadline";
inline constexpr std::string_view missed_end = "missed_end";
inline constexpr std::string_view retry_policy = "retry_policy";
inline constexpr std::string_view gives_up = "gives_up";
}  // namespace mistake

std::vector<std::string> mistake_names();

// A request, or a connection that was refused before it could carry one.
struct Attempt {
  const Call* call = nullptr;
  const ConnectAttempt* refusal = nullptr;

  explicit operator bool() const { return call != nullptr || refusal != nullptr; }
  bool operator==(const Attempt&) const = default;
  const Stack* stack() const {
    return call != nullptr      ? call->stack.get()
           : refusal != nullptr ? refusal->stack.get()
                                : nullptr;
  }
  Stamp stamp() const { return call != nullptr ? call->asked : refusal->stamp; }
};

struct Blame {
  std::string_view mistake;
  Attempt request{};
  Attempt retry{};           // Set if the mistake is in how that request is repeated.
  std::size_t failures = 1;  // How often the request failed.
};

Blame blame_for(const Trial& trial, const Violation& violation, const Reference& reference);
// What that firing hit.
Attempt attempt_hit_by(const Firing& firing, const Ledger& run);

}  // namespace misfire
