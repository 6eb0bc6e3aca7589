#include "fakes/guest/json_body.hpp"

#include <fmt/format.h>

namespace misfire {

std::string to_wire(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Response json_response(int status, const Json& body) {
  return {status, {{"Content-Type", "application/json"}}, to_wire(body)};
}

Json parse_object(std::string_view body, std::string_view complaint) {
  constexpr int deepest = 100;
  if (body.empty()) return Json::object();
  // Copying and printing a value recurse, so depth is limited. A short body cannot be deep.
  const auto guard = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > deepest)
      throw HttpError(400, fmt::format("{}: nested over {} deep", complaint, deepest));
    return true;
  };
  auto value = Json::parse(
      body, body.size() > std::size_t{2} * deepest ? Json::parser_callback_t(guard) : nullptr,
      false);
  if (!value.is_object()) throw HttpError(400, fmt::format("{}: not a JSON object", complaint));
  return value;
}

}  // namespace misfire
