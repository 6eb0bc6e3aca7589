// The loud failures of a search. They break no invariant, but a user will want to see them.
#pragma once

#include "harness/findings/outcome.hpp"

namespace misfire {

// Adds the error that `trial` ended with, if any, and whether giving up was needless.
void note_failure(const Trial& trial, const Reference& reference, Coverage& coverage);

}  // namespace misfire
