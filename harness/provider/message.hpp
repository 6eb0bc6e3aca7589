// HTTP messages as the fakes see them, whichever codec carries them.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
  bool http_1_0 = false;
  std::string query_as_sent{};  // With its "?", if it has one.
  bool over_ssh = false;        // See ssh_channel.hpp.

  // Both are empty if absent.
  std::string_view header(std::string_view name) const;
  std::string_view parameter(std::string_view name) const;
  std::vector<std::string> parameters(std::string_view name) const;
  bool wants_websocket() const;
};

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

std::string_view reason_phrase(int status);
// Decoding throws HttpError for a bad escape.
std::string percent_decoded(std::string_view text, bool plus_is_space = false);
Fields parse_query(std::string_view query);

}  // namespace misfire
