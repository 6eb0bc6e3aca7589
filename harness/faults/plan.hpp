// Reading a validated fault: its kind, its parameters, the calls that it addresses.
#pragma once

#include <optional>
#include <string>

#include "harness/faults/table.hpp"
#include "harness/history/describe.hpp"

namespace misfire {

const FaultKind& kind_of(const Fault& fault);

// The parameter as given, or else its default. Null if it has neither.
const Value* find_setting(const Fault& fault, std::string_view name);

template <class T>
std::optional<T> optional_setting(const Fault& fault, std::string_view name) {
  const auto* value = find_setting(fault, name);
  return value == nullptr ? std::nullopt : std::optional<T>(std::get<T>(*value));
}

template <class T>
T setting(const Fault& fault, std::string_view name) {
  return optional_setting<T>(fault, name).value();
}

inline std::optional<std::size_t> size_setting(const Fault& fault, std::string_view name) {
  return optional_setting<std::int64_t>(fault, name);
}

// The traits that a request must have for this fault to apply to it.
Traits needs_of(const Fault& fault);
// Whether the request reaches the service in spite of the fault.
bool took_effect(const Fault& fault);
// Whether `call` counts towards the fault's `nth`.
bool addresses(const Fault& fault, const Call& call);
// The first call that the fault would hit in a run that went as `ledger` did.
const Call* first_target(const Fault& fault, const Ledger& ledger);

}  // namespace misfire
