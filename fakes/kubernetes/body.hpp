// Request bodies. Go clients, kubectl among them, send protobuf, and take JSON in return.
#pragma once

#include "fakes/kit/json_body.hpp"

namespace misfire::vm::kubernetes {

// Throws HttpError if it is too large.
std::string_view body_of(const Request& request);
// In lower case, without its parameters.
std::string media_type(const Request& request);
// Discarded if it is malformed. Throws NotModelled.
Json parse_json(std::string_view text);
// The body of a request, from JSON or protobuf, checked. Unread fields of protobuf are dropped.
Json read_body(const Request& request, std::string_view message);

}  // namespace misfire::vm::kubernetes
