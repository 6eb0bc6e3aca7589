// HTTP/1.x requests from bytes, and the heads of replies to bytes. Beast stays behind this header.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "harness/history/operation.hpp"
#include "harness/provider/message.hpp"

namespace misfire {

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

// Fills in the path and the query. Throws HttpError for a target that has neither.
void read_target(std::string_view target, Request& request);
HttpError head_too_large();
HttpError body_too_large();

// The status line and headers, with the one that announces `framing`.
std::string serialize_head(const Response& response, Framing framing, std::size_t body_size);

}  // namespace misfire
