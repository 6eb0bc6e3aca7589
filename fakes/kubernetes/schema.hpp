// The fields that a client may send: those that are modelled, and those that are harmless.
#pragma once

#include <string_view>
#include <vector>

#include "fakes/kit/json_body.hpp"

namespace misfire::vm::kubernetes {

struct Field {
  enum class Shape { one, list, map, embedded };

  std::string_view name;
  std::uint64_t number = 0;  // In protobuf.
  // "text", "bytes", "number", "flag" or a message's name. Empty if the field is harmless.
  std::string_view type{};
  Shape shape = Shape::one;
};

const std::vector<Field>& fields_of(std::string_view message);

// Drops what is null. Throws HttpError 400 for a wrong type, and NotModelled for any other field
// that is set.
void check_fields(Json& object, std::string_view message);

// The body of a request, from JSON or protobuf, checked. Harmless fields of protobuf are dropped.
Json read_body(const Request& request, std::string_view message);

}  // namespace misfire::vm::kubernetes
