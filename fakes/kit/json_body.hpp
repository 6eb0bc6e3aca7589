// JSON request and reply bodies, as the Go servers behind every provider treat them.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "harness/provider/message.hpp"

namespace misfire {

using Json = nlohmann::json;

// Bytes that are not UTF-8 become U+FFFD.
std::string to_wire(const Json& value);
// Escapes text as `to_wire` does, but leaves off the quotes.
std::string json_escaped(std::string_view text);
Response json_response(int status, const Json& body);
Response json_text_response(int status, std::string body);

// An empty body is an empty object. Throws HttpError 400, starting with `error_message`, for
// anything but an object, and NotModelled for one that is too large or too deep.
Json parse_object(std::string_view body, std::string_view error_message);

// A missing or null field is `fallback`. Throws HttpError 400 for a field of another type.
template <class T>
T field(const Json& object, const char* name, T fallback = {}) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return fallback;
  try {
    return found->get<T>();
  } catch (const Json::exception&) {
    throw HttpError(
        400, std::string("json: cannot unmarshal ") + found->type_name() + " into field " + name);
  }
}

}  // namespace misfire
