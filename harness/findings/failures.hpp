// The loud failures of a search. They break no invariant, but a user will want to see them.
#pragma once

#include "harness/findings/outcome.hpp"

namespace misfire {

// Adds the error that `trial` ended with, if any, and whether giving up was needless.
void note_failure(const Trial& trial, const Reference& reference, Coverage& coverage);
// Keeps one example of each error, and the same one in whatever order they come.
void note_example(Coverage& coverage, const std::string& error, const std::string& example);

}  // namespace misfire
