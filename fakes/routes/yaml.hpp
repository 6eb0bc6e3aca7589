#pragma once

#include <string>

#include "fakes/kit/document.hpp"

namespace misfire::routes {

// The first document of `text`, with its aliases written out. Throws an InputError that starts with
// `name` for bad syntax, and for a result that is past the limits on JSON.
Tree parse_yaml(const std::string& name, const std::string& text);

}  // namespace misfire::routes
