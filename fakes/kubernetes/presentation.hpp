// Objects in the form that a request accepts: whole, as their metadata, or as rows of a table.
#pragma once

#include "fakes/kubernetes/routes.hpp"

namespace misfire::vm::kubernetes {

// Throws NotModelled unless the request accepts JSON.
void check_accepted(const Request& request);
// Throws HttpError for a bad option, so that the rest need not.
void check_presentation(const Call& call);
bool wants_table(const Call& call);
Json presented(const Call& call, const Json& object);
Json presented_list(const Call& call, const std::map<Key, Object>& objects, const Json& metadata);

}  // namespace misfire::vm::kubernetes
