// One cause as text, with its lines, its timeline and what to do.
#pragma once

#include <string>

#include "harness/findings/causes.hpp"

namespace misfire {

// With `verbose`, the timeline is the whole transcript.
std::string render(const RootCause& cause, bool verbose = false, bool with_timeline = true);
// "deploy.py:12: at_most_once: ./migrate.sh started 2 times"
std::string headline(const RootCause& cause);
// What the site's line does wrong: "sends a command again that may have run".
std::string_view describe_mistake(std::string_view name);
// The lines, operations, commands and faults by which it is reached, if there are several.
std::string render_reach(const RootCause& cause);
std::string advice_in(const Violation& violation);
std::string render_timeline(const std::vector<Event>& events, bool in_full = false);
// The first line after `label`, and the others under it.
std::string indented(std::string_view label, std::string_view text);

std::string replay_command(const Finding& finding);
// An id of 32 hexadecimal digits or more keeps its first 12.
std::string with_short_ids(std::string_view text);
// `text` as one word of a shell command.
std::string shell_quoted(std::string_view text);
std::string shell_line(const std::vector<std::string>& words);

}  // namespace misfire
