// dash cannot say which line it is on. So in a run that records stacks, bash runs the user's
// scripts in its place. It is given dash's name, by which runtimes/stacks.sh knows to act as dash.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/clients/tracer/file_calls/file_calls.hpp"

namespace misfire::tracer {

// For an exec that comes to run `program`, with `words` in place of its first argument. Nothing if
// the call should stay as it is.
std::optional<files::Place> bash_for_dash(FileCall& request, const files::Entry& program,
                                          std::vector<std::string> words);

}  // namespace misfire::tracer
