#include "harness/codec/http.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/url/pct_string_view.hpp>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
namespace urls = boost::urls;

std::string_view find_field(const Fields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (key == name) return value;
  }
  return {};
}

// Go's server, which every real provider here uses, lets through characters that RFC 3986 wants
// escaped, such as the braces in `filters={"name":["box"]}`. So only the escapes are checked.
std::string decode(std::string_view text, bool plus_is_space) {
  const auto escaped = urls::make_pct_string_view(text);
  if (!escaped) throw HttpError(400, fmt::format("bad escape in \"{}\"", printable(text)));
  urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return escaped->decode(options);
}

void read_target(std::string_view target, Request& request) {
  request.path = target.substr(0, target.find('?'));
  if (!request.path.starts_with('/')) throw HttpError(400, "the target is not a path");
  const auto segments = split(std::string_view(request.path).substr(1), '/');
  request.segments.reserve(segments.size());
  for (const auto segment : segments) request.segments.push_back(decode(segment, false));
  target.remove_prefix(std::min(target.size(), request.path.size() + 1));
  for (const auto pair : split(target, '&')) {
    const auto key = pair.substr(0, pair.find('='));
    request.query.emplace_back(decode(key, true),
                               decode(pair.substr(std::min(pair.size(), key.size() + 1)), true));
  }
}

// Has Beast fill a Request directly, with no message of its own in between.
class Parser final : public http::basic_parser<true> {
 public:
  Parser() {
    eager(true);
    header_limit(request_head_limit);
    body_limit(request_body_limit);
  }

  const Request& partial() const { return request_; }

  Request release() {
    request_.keep_alive = keep_alive();
    read_target(target_, request_);
    return std::move(request_);
  }

 private:
  using View = beast::string_view;
  using Error = beast::error_code;

  void on_request_impl(http::verb, View method, View target, int, Error&) override {
    request_.method = method;
    target_ = target;
  }
  void on_field_impl(http::field, View name, View value, Error&) override {
    request_.headers.emplace_back(lowercase(name), value);
  }
  std::size_t on_body_impl(View body, Error&) override {
    request_.body += body;
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, View body, Error& error) override {
    return on_body_impl(body, error);
  }
  void on_response_impl(int, View, int, Error&) override {}
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, View, Error&) override {}
  void on_finish_impl(Error&) override {}

  Request request_;
  std::string target_;
};

HttpError refusal(const beast::error_code& error) {
  if (error == http::error::body_limit) {
    return {413,
            fmt::format("the request body is over the limit of {} MiB", request_body_limit >> 20)};
  }
  if (error == http::error::header_limit) {
    return {431,
            fmt::format("the request head is over the limit of {} MiB", request_head_limit >> 20)};
  }
  return {400, "not an HTTP/1.1 request: " + error.message()};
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

std::optional<std::string> match_path(std::string_view pattern,
                                      std::span<const std::string> segments) {
  std::string_view captured;
  for (; !pattern.empty(); segments = segments.subspan(1)) {
    const auto wanted = pattern.substr(0, pattern.find('/'));
    if (wanted == "**") return fmt::format("{}", fmt::join(segments, "/"));
    if (segments.empty() || (wanted != "*" && wanted != segments[0])) return std::nullopt;
    if (wanted == "*") captured = segments[0];
    pattern.remove_prefix(std::min(pattern.size(), wanted.size() + 1));
  }
  return segments.empty() ? std::optional<std::string>(captured) : std::nullopt;
}

struct RequestParser::State {
  std::optional<Parser> parser{std::in_place};
  bool continued = false;
};

RequestParser::RequestParser() : state_(std::make_unique<State>()) {}
RequestParser::~RequestParser() = default;

std::optional<Request> RequestParser::parse(std::string& input) {
  auto& parser = state_->parser;
  // A TLS hello has no line end, so Beast would wait for more while the client waits for us.
  if (!parser->got_some() && !input.empty() && (input[0] < 'A' || input[0] > 'Z')) {
    throw refusal(http::error::bad_method);
  }
  while (!input.empty() && !parser->is_done()) {
    beast::error_code error;
    input.erase(0, parser->put(boost::asio::const_buffer(input.data(), input.size()), error));
    if (error == http::error::need_more) {
      if (input.size() > request_head_limit) throw refusal(http::error::header_limit);
      break;
    }
    if (error) throw refusal(error);
  }
  if (!parser->is_done()) return std::nullopt;
  auto request = parser->release();
  parser.emplace();
  state_->continued = false;
  return request;
}

bool RequestParser::take_continue() {
  return state_->parser->is_header_done() &&
         lowercase(state_->parser->partial().header("expect")) == "100-continue" &&
         !std::exchange(state_->continued, true);
}

std::string_view reason_phrase(int status) {
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

std::string serialize_head(const Response& response, Framing framing, std::size_t body_size) {
  std::string head;
  head.reserve(256);
  head.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  head.append(response.reason.empty() ? reason_phrase(response.status) : response.reason);
  head.append("\r\n");
  bool has_length = response.status == 204 || response.status == 304;
  for (const auto& [name, value] : response.headers) {
    head.append(name).append(": ").append(value).append("\r\n");
    has_length = has_length || name == "Content-Length";
  }
  if (framing == Framing::chunked) head += "Transfer-Encoding: chunked\r\n";
  if (framing == Framing::sized && !has_length) {
    head.append("Content-Length: ").append(std::to_string(body_size)).append("\r\n");
  }
  return std::move(head) + "\r\n";
}

std::string base64_encode(std::string_view bytes) {
  std::string text(beast::detail::base64::encoded_size(bytes.size()), '\0');
  text.resize(beast::detail::base64::encode(text.data(), bytes.data(), bytes.size()));
  return text;
}

std::string base64_decode(std::string_view text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(beast::detail::base64::decode(bytes.data(), text.data(), text.size()).first);
  return bytes;
}

}  // namespace misfire
