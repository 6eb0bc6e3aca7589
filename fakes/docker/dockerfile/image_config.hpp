// An image's configuration, in the form of the API's `Config`.
#pragma once

#include "fakes/guest/rules/command.hpp"
#include "fakes/kit/json_body.hpp"

namespace misfire::docker {

// `own` with what it leaves open taken from `inherited`. Throws HttpError for a wrong type.
Json merged_config(Json own, const Json& inherited);

// Finds `name` in a list of NAME=VALUE.
Words::const_iterator find_variable(const Words& variables, std::string_view name);

}  // namespace misfire::docker
