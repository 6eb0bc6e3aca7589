#pragma once

#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"
#include "harness/history/stack.hpp"

namespace misfire::tracer {

// A call in a compiled program's source.
struct CodeFrame {
  StackFrame source;
  Word entry = 0;  // Of the machine code's function, which inlined calls share with their caller.
};

using CodeFrames = std::vector<CodeFrame>;  // Innermost first.

}  // namespace misfire::tracer
