#include "harness/faults/plan.hpp"

#include "harness/base/assert.hpp"
#include "harness/base/strings.hpp"

namespace misfire {

const FaultKind& kind_of(const Fault& fault) {
  const auto* kind = find_fault_kind(fault.fault);
  MISFIRE_ASSERT(kind != nullptr);
  return *kind;
}

const Value* find_setting(const Fault& fault, std::string_view name) {
  if (const auto given = fault.with.find(name); given != fault.with.end()) return &given->second;
  const auto* parameter = kind_of(fault).parameter(name);
  return parameter != nullptr && parameter->fallback ? &*parameter->fallback : nullptr;
}

Traits needs_of(const Fault& fault) {
  return fault.with.contains("service") ? trait::inner_service : kind_of(fault).needs;
}

bool took_effect(const Fault& fault) {
  const auto when = kind_of(fault).took_effect;
  if (when == TookEffect::if_ran) return setting<bool>(fault, "ran");
  return when == TookEffect::if_after_effect ? setting<bool>(fault, "after_effect")
                                             : when != TookEffect::no;
}

bool addresses(const Fault& fault, const Call& call) {
  return fault.on == call.operation->name &&
         (fault.match.empty() || glob_matches(fault.match, call.command) ||
          glob_matches(fault.match, call.target) ||
          (contains(fault.match, "@") &&
           glob_matches(fault.match, call.command + '@' + call.target)));
}

const Call* first_target(const Fault& fault, const Ledger& ledger) {
  int seen = 0;
  for (const auto& call : ledger.calls) {
    if (addresses(fault, call) && ++seen == fault.nth) return &call;
  }
  return nullptr;
}

}  // namespace misfire
