// `{MISFIRE_HTTP_URL}` and its like, in a scenario's `env` and in its service's command.
#pragma once

#include <string>

#include "harness/clients/process/program.hpp"

namespace misfire {

// A shell's `$NAME` and `${NAME}` mean the same, for these names only. `{{NAME}}` is the text
// itself.
std::string fill_placeholders(std::string_view text, const Fields& variables);
// The fakes' variables, and then the scenario's. Throws InputError for an unknown placeholder.
Fields with_environment(Fields variables, const Program& program);

}  // namespace misfire
