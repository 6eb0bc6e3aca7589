// The fields that a client may send, their types and their defaults.
#pragma once

#include <string_view>
#include <vector>

#include "fakes/kit/json_body.hpp"

namespace misfire::vm::kubernetes {

struct Field {
  enum class Shape { one, list, map, embedded };

  std::string_view name;
  std::uint64_t number = 0;  // In protobuf.
  // A message's name, or a type from schema.cpp. Empty if the field is stored unread.
  std::string_view type{};
  Shape shape = Shape::one;
  bool keeps_zero = false;  // Go has a pointer for it, so that zero differs from unset.
};

const std::vector<Field>& fields_of(std::string_view message);

// Leaves an object as the server has it after decoding: without what is unset, and with the
// defaults that are constant. Throws HttpError 400 for a wrong type, and NotModelled for an unknown
// field.
void check_fields(Json& object, std::string_view message);

}  // namespace misfire::vm::kubernetes
