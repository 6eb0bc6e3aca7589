#pragma once

#include "harness/wire/provider.hpp"
#include "scenarios/format/document.hpp"

namespace misfire {

// The document's "faults", checked. Throws InputError.
Plan read_plan(const Document& document, const Providers& providers);
// One fault whose kind is known to exist.
Fault read_fault(const Tree& entry);

}  // namespace misfire
