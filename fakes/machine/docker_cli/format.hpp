// What `--format` does: the simple part of Go's templates.
#pragma once

#include "fakes/guest/utilities/call.hpp"
#include "fakes/kit/json_body.hpp"

namespace misfire::vm::cli {

// "json", or text with {{.A.B}}, {{json .A}}, {{index .A "key"}} and {{.Label "key"}} in it.
std::string fill_template(guest::utilities::Call& call, std::string_view format, const Json& data);
// A line for each. After "table ", they are in columns under titles.
void print_rows(guest::utilities::Call& call, std::string_view format,
                const std::vector<Json>& rows);

}  // namespace misfire::vm::cli
