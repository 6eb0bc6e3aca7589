#include "harness/codec/http_client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>
#include <utility>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

bool is_about_the_connection(std::string_view name, bool upgrades) {
  // Extensions would change a WebSocket's frames, and each side gets its own handshake.
  constexpr auto always = std::to_array<std::string_view>(
      {"keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "expect",
       "http2-settings", "sec-websocket-extensions", "sec-websocket-accept"});
  return std::ranges::count(always, name) > 0 ||
         (!upgrades && (name == "connection" || name == "upgrade"));
}

}  // namespace

std::string serialize_request(const Request& request, std::string_view host) {
  const auto upgrade = request.header("upgrade");
  const bool upgrades = !upgrade.empty() && upgrade != "h2c";
  if (host.empty()) host = request.header("host");
  auto text = fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\n", request.method, request.path,
                          request.query_as_sent, host.empty() ? "localhost" : host);
  bool has_body = !request.body.empty();
  for (const auto& [name, value] : request.headers) {
    has_body = has_body || name == "content-length" || name == "transfer-encoding";
    if (name != "host" && name != "content-length" && !is_about_the_connection(name, upgrades))
      text += concat({name, ": ", value, "\r\n"});
  }
  if (has_body) text += fmt::format("Content-Length: {}\r\n", request.body.size());
  return concat({text, "\r\n", request.body});
}

class ResponseParser::State final : public boost::beast::http::basic_parser<false> {
 public:
  explicit State(bool answers_head) {
    header_limit(request_head_limit);
    body_limit(UINT64_MAX);
    skip(answers_head);
  }

  // Returns whether it took anything.
  bool take(std::string& input) {
    Error error;
    const auto used = put(boost::asio::const_buffer(input.data(), input.size()), error);
    input.erase(0, used);
    if (error && error != boost::beast::http::error::need_more)
      throw HttpError(502, error.message());
    return used > 0;
  }

  Response head;
  Framing framing = Framing::sized;
  std::vector<std::string> pieces;

 private:
  using View = boost::beast::string_view;
  using Error = boost::beast::error_code;

  void on_response_impl(int status, View reason, int, Error&) override {
    head.status = status;
    head.reason = reason;
  }
  void on_field_impl(boost::beast::http::field, View name, View value, Error&) override {
    head.headers.emplace_back(name, value);
  }
  std::size_t on_body_impl(View body, Error&) override {
    pieces.emplace_back(body);
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t left, View body, Error&) override {
    chunk_ += body;
    if (left == body.size()) pieces.push_back(std::exchange(chunk_, {}));
    return body.size();
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(boost::beast::http::field, View name, View value, Error&) override {
    head.headers.emplace_back(name, value);
  }
#endif
  void on_request_impl(boost::beast::http::verb, View, View, int, Error&) override {}
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, View, Error&) override {}
  void on_finish_impl(Error&) override {}

  std::string chunk_;
};

ResponseParser::ResponseParser(bool answers_head)
    : state_(std::make_unique<State>(answers_head)), answers_head_(answers_head) {}

ResponseParser::~ResponseParser() = default;

std::optional<Response> ResponseParser::parse_head(std::string& input) {
  while (!input.empty() && !state_->is_header_done() && state_->take(input)) continue;
  if (!state_->is_header_done()) return std::nullopt;
  auto head = std::exchange(state_->head, {});
  if (head.status < 200 && head.status != 101) {
    state_ = std::make_unique<State>(answers_head_);
    return parse_head(input);
  }
  const bool is_websocket = std::ranges::any_of(head.headers, [&](const auto& header) {
    return head.status == 101 && lowercase(header.first) == "sec-websocket-accept";
  });
  const bool is_raw = head.status == 101 && !is_websocket;
  const bool is_open = is_raw || (!done() && !state_->chunked() && !state_->content_length());
  state_->framing = is_websocket                   ? Framing::websocket
                    : is_open                      ? Framing::until_close
                    : state_->chunked() && !done() ? Framing::chunked
                                                   : Framing::sized;
  for (auto& [name, value] : std::exchange(head.headers, {})) {
    const auto lower = lowercase(name);
    if (is_about_the_connection(lower, is_raw) || (lower == "content-length" && !answers_head_))
      continue;
    // The rest of misfire knows these two by their usual spelling.
    if (lower == "content-type") name = "Content-Type";
    if (lower == "content-length") name = "Content-Length";
    head.headers.emplace_back(std::move(name), std::move(value));
  }
  return head;
}

Framing ResponseParser::framing() const {
  return state_->framing;
}

std::vector<std::string> ResponseParser::parse_body(std::string& input) {
  while (!input.empty() && !done() && state_->take(input)) continue;
  return std::exchange(state_->pieces, {});
}

std::uint64_t ResponseParser::body_size() const {
  return state_->content_length().value_or(0);
}

// The head's own fields have been taken.
bool ResponseParser::has_trailers() const {
  return !state_->head.headers.empty();
}

bool ResponseParser::done() const {
  return state_->is_done();
}

}  // namespace misfire
