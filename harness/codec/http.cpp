#include "harness/codec/http.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>
#include <utility>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

// As Go's server does.
void check_host(const Request& request) {
  const auto count =
      std::ranges::count(request.headers, std::string_view("host"), &Fields::value_type::first);
  if (count == 0 && !request.http_1_0) throw HttpError(400, "missing required Host header");
  if (count > 1) throw HttpError(400, "too many Host headers");
  const auto allowed = [](char c) {
    return (c >= '0' && c <= ';') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           contains("!$%&'()*+,-.=[]_~", {&c, 1});
  };
  if (!std::ranges::all_of(request.header("host"), allowed))
    throw HttpError(400, "malformed Host header");
}

// Go takes a bare LF for the end of a line in the head, and Beast does not.
void complete_line_ends(std::string& input) {
  std::string fixed;
  std::size_t copied = 0;
  for (std::size_t start = 0, end = 0; (end = input.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const bool bare = end == 0 || input[end - 1] != '\r';
    if (bare) {
      fixed.append(input, copied, end - copied).push_back('\r');
      copied = end;
    }
    if (end - start == (bare ? 0 : 1)) break;
  }
  if (!fixed.empty()) input.replace(0, copied, fixed);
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
    check_host(request_);
    return std::move(request_);
  }

 private:
  using View = beast::string_view;
  using Error = beast::error_code;

  void on_request_impl(http::verb, View method, View target, int version, Error&) override {
    request_.http_1_0 = version == 10;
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
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, View, View, Error&) override {}
#endif
  void on_response_impl(int, View, int, Error&) override {}
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, View, Error&) override {}
  void on_finish_impl(Error&) override {}

  Request request_;
  std::string target_;
};

HttpError refusal(const beast::error_code& error) {
  if (error == http::error::body_limit) return body_too_large();
  if (error == http::error::header_limit) return head_too_large();
  return {400, "not an HTTP/1.1 request: " + error.message()};
}

}  // namespace

void read_target(std::string_view target, Request& request) {
  if (request.method == "CONNECT")
    throw HttpError(400, "it asked for a tunnel with CONNECT, and misfire is not a proxy");
  // The absolute form, as a client sends it to a proxy.
  if (target.starts_with("http://") || target.starts_with("https://")) {
    target.remove_prefix(
        std::min(target.size(), target.find_first_of("/?", target.find("//") + 2)));
  } else if (!target.starts_with('/')) {
    throw HttpError(400, "the target is not a path");
  }
  const auto path = target.substr(0, target.find('?'));
  request.path = path.empty() ? "/" : path;
  auto rest = std::string_view(request.path).substr(1);
  request.segments.reserve(1 + std::ranges::count(rest, '/'));
  while (!rest.empty()) {
    const auto segment = rest.substr(0, rest.find('/'));
    request.segments.push_back(percent_decoded(segment));
    rest.remove_prefix(std::min(rest.size(), segment.size() + 1));
  }
  if (path == target) return;
  request.query_as_sent = target.substr(path.size());
  request.query = parse_query(target.substr(path.size() + 1));
}

HttpError body_too_large() {
  return {413,
          fmt::format("the request body is over the limit of {} MiB", request_body_limit >> 20)};
}

HttpError head_too_large() {
  return {431,
          fmt::format("the request head is over the limit of {} MiB", request_head_limit >> 20)};
}

struct RequestParser::State {
  std::optional<Parser> parser{std::in_place};
  bool continued = false;
};

RequestParser::RequestParser() : state_(std::make_unique<State>()) {}
RequestParser::~RequestParser() = default;

std::optional<Request> RequestParser::parse(std::string& input) {
  auto& parser = state_->parser;
  if (!parser->got_some()) input.erase(0, input.find_first_not_of("\r\n"));
  // What is not HTTP may have no line end, so Beast would wait while the client waits for us.
  if (!parser->got_some() && !input.empty() && (input[0] < 'A' || input[0] > 'Z')) {
    throw refusal(http::error::bad_method);
  }
  if (!parser->is_header_done()) complete_line_ends(input);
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

std::string serialize_head(const Response& response, Framing framing, std::size_t body_size) {
  std::string head;
  head.reserve(256);
  head.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  head.append(response.reason.empty() ? reason_phrase(response.status) : response.reason);
  head.append("\r\n");
  bool has_length = response.status == 204 || response.status == 304;
  for (const auto& [name, value] : response.headers) {
    if (name.starts_with(':')) continue;  // A mark for HTTP/2.
    head.append(name).append(": ").append(value).append("\r\n");
    has_length = has_length || name == "Content-Length";
  }
  if (framing == Framing::chunked) head += "Transfer-Encoding: chunked\r\n";
  if (framing == Framing::sized && !has_length) {
    head.append("Content-Length: ").append(std::to_string(body_size)).append("\r\n");
  }
  return std::move(head) + "\r\n";
}

}  // namespace misfire
