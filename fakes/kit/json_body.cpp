#include "fakes/kit/json_body.hpp"

#include <fmt/format.h>

#include "harness/base/json_limits.hpp"

namespace misfire {

std::string to_wire(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_escaped(std::string_view text) {
  std::string escaped;
  // Lines of plain ASCII, which most output is, need no serializer.
  for (const char c : text) {
    if (c == '\n' || c == '"' || c == '\\') {
      escaped += '\\';
    } else if (c < ' ' || c > '~') {
      const auto quoted = to_wire(text);
      return quoted.substr(1, quoted.size() - 2);
    }
    escaped += c == '\n' ? 'n' : c;
  }
  return escaped;
}

Response json_response(int status, const Json& body) {
  return json_text_response(status, to_wire(body));
}

Response json_text_response(int status, std::string body) {
  Response response{.status = status, .body = std::move(body)};
  response.headers.emplace_back("Content-Type", "application/json");
  return response;
}

Json parse_object(std::string_view body, std::string_view error_message) {
  if (body.empty()) return Json::object();
  if (const auto over = over_json_limits(body)) throw NotModelled("a request that is " + *over);
  auto value = Json::parse(body, nullptr, false);
  if (!value.is_object()) throw HttpError(400, fmt::format("{}: not a JSON object", error_message));
  return value;
}

}  // namespace misfire
