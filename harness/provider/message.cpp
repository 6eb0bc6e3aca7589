#include "harness/provider/message.hpp"

#include <fmt/format.h>

#include <boost/beast/http/status.hpp>
#include <boost/url/pct_string_view.hpp>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

std::string_view find_field(const Fields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (key == name) return value;
  }
  return {};
}

}  // namespace

std::string_view Request::header(std::string_view name) const {
  return find_field(headers, name);
}
std::string_view Request::parameter(std::string_view name) const {
  return find_field(query, name);
}

std::vector<std::string> Request::parameters(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : query) {
    if (key == name) values.push_back(value);
  }
  return values;
}

bool Request::wants_websocket() const {
  constexpr std::size_t key_size = 24;
  return lowercase(header("upgrade")) == "websocket" &&
         header("sec-websocket-key").size() == key_size;
}

std::string_view reason_phrase(int status) {
  namespace http = boost::beast::http;
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

// Go's server, which every real provider here uses, lets through characters that RFC 3986 wants
// escaped, such as the braces in `filters={"name":["box"]}`. So only the escapes are checked.
std::string percent_decoded(std::string_view text, bool plus_is_space) {
  if (!plus_is_space && !contains(text, "%")) return std::string(text);
  const auto escaped = boost::urls::make_pct_string_view(text);
  if (!escaped) throw HttpError(400, fmt::format("bad escape in \"{}\"", printable(text)));
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return escaped->decode(options);
}

Fields parse_query(std::string_view query) {
  Fields fields;
  for (const auto pair : split(query, '&')) {
    const auto key = pair.substr(0, pair.find('='));
    fields.emplace_back(percent_decoded(key, true),
                        percent_decoded(pair.substr(std::min(pair.size(), key.size() + 1)), true));
  }
  return fields;
}

}  // namespace misfire
