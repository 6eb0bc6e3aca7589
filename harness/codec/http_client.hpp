// The client's half of HTTP/1.1, for passing requests on to a real server.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/history/operation.hpp"
#include "harness/provider/message.hpp"

namespace misfire {

// Leaves out the headers about the request's earlier connection. `host` replaces its own,
// unless it is empty.
std::string serialize_request(const Request& request, std::string_view host);

// Reads one reply. Each function takes what it can from the front of `input`, and throws HttpError
// if that is not HTTP.
class ResponseParser {
 public:
  explicit ResponseParser(bool answers_head);
  ~ResponseParser();

  // The result lacks the headers that frame the body.
  std::optional<Response> parse_head(std::string& input);
  // After the head. What follows `until_close` or `websocket` is not for this parser.
  Framing framing() const;
  // The whole chunks, or else the bytes, that have come since the last call.
  std::vector<std::string> parse_body(std::string& input);
  bool done() const;
  // What the head announced, if the framing is `sized`.
  std::uint64_t body_size() const;
  bool has_trailers() const;

 private:
  class State;
  std::unique_ptr<State> state_;
  bool answers_head_;
};

}  // namespace misfire
