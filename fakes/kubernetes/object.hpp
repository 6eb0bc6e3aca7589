// Reading an object whose types `check_fields` has vouched for. Whatever is absent reads as empty.
#pragma once

#include <optional>

#include "fakes/kit/json_body.hpp"
#include "misfire/duration.hpp"

namespace misfire::vm::kubernetes {

// `path` is like "metadata.name". Null, which iterates as an empty list, if it is not there.
const Json& at(const Json& object, std::string_view path);
std::string text_at(const Json& object, std::string_view path);
std::int64_t number_at(const Json& object, std::string_view path, std::int64_t fallback = 0);
bool flag_at(const Json& object, std::string_view path);
std::optional<Duration> seconds_at(const Json& object, std::string_view path);

// Never so long that the clock would overflow.
Duration as_seconds(std::int64_t count);
// Nothing unless it is RFC 3339.
std::optional<Duration> read_time(const std::string& text);

bool is_being_deleted(const Json& object);
bool is_owned_by(const Json& object, const std::string& uid);

}  // namespace misfire::vm::kubernetes
