// HTTP messages as the fakes see them. Beast and Boost.URL stay behind this header.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/history/ledger.hpp"

namespace misfire {

using Fields = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  std::string path;                   // As sent, without the query.
  std::vector<std::string> segments;  // Decoded. Doubled slashes give empty segments.
  Fields query;                       // Decoded.
  Fields headers;                     // Names are in lower case.
  std::string body;
  bool keep_alive = true;

  // Both are empty if absent.
  std::string_view header(std::string_view name) const;
  std::string_view parameter(std::string_view name) const;
  std::vector<std::string> parameters(std::string_view name) const;
};

// Matches a pattern such as "containers/*/json", where "*" is one segment and a final "**" is all
// that are left. Returns what the last of those stood for, which may be nothing.
std::optional<std::string> match_path(std::string_view pattern,
                                      std::span<const std::string> segments);

struct Response {
  int status = 200;
  Fields headers{};
  std::string body{};
  std::string reason{};  // If not the usual one.
};

// Thrown by a fake, or by the parser, to answer with an error in the provider's own format.
class HttpError : public std::runtime_error {
 public:
  HttpError(int status, const std::string& message) : runtime_error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// Thrown by a fake for a route or option that it does not model. The run is then inconclusive.
class NotModelled : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

inline constexpr std::size_t request_head_limit = std::size_t{1} << 20;
inline constexpr std::size_t request_body_limit = std::size_t{64} << 20;

class RequestParser {
 public:
  RequestParser();
  ~RequestParser();

  // Takes what it can from the front of `input`. Throws HttpError if that is not a request.
  std::optional<Request> parse(std::string& input);
  // True once for a request that waits for "100 Continue" before it sends its body.
  bool take_continue();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string_view reason_phrase(int status);
// The status line and headers, with the one that announces `framing`.
std::string serialize_head(const Response& response, Framing framing, std::size_t body_size);
std::string base64_encode(std::string_view bytes);
std::string base64_decode(std::string_view text);

}  // namespace misfire
