#include "fakes/kit/json_body.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/json_limits.hpp"

namespace misfire {

std::string to_wire(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_escaped(std::string text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) return text;
  const auto quoted = to_wire(std::move(text));
  return quoted.substr(1, quoted.size() - 2);
}

Response json_response(int status, const Json& body) {
  return json_text_response(status, to_wire(body));
}

Response json_text_response(int status, std::string body) {
  return {status, {{"Content-Type", "application/json"}}, std::move(body)};
}

Json parse_object(std::string_view body, std::string_view complaint) {
  if (body.empty()) return Json::object();
  if (const auto over = over_json_limits(body)) throw NotModelled("a request that is " + *over);
  auto value = Json::parse(body, nullptr, false);
  if (!value.is_object()) throw HttpError(400, fmt::format("{}: not a JSON object", complaint));
  return value;
}

}  // namespace misfire
