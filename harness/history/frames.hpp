// Reading a stack.
#pragma once

#include <string>
#include <vector>

#include "harness/history/stack.hpp"

namespace misfire {

std::vector<StackFrame> users_frames(const Stack& stack);
// "deploy.py:12"
std::string line_of(const StackFrame& frame);
// "deploy.py:with_retry"
std::string function_of(const StackFrame& frame);
// "tool image pull": what is left of a command line without its flags, names and ids.
std::string program_of(const Stack& stack);
// Equal for the requests that one program makes from the same lines.
std::string path_of(const Stack& stack);

}  // namespace misfire
