// gRPC on an exchange: messages with their lengths, and a status in the trailers.
#pragma once

#include <stdexcept>

#include "fakes/kit/protobuf.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::grpc {

inline constexpr std::size_t message_count_limit = 100'000;

enum class Code {
  ok = 0,
  invalid_argument = 3,
  not_found = 5,
  already_exists = 6,
  failed_precondition = 9,
  unavailable = 14,
};

class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : runtime_error(message), code_(code) {}
  Code code() const { return code_; }

 private:
  Code code_;
};

// There is at least one. Throws HttpError 400 for a body that is not whole messages.
std::vector<std::string_view> messages_in(const Request& request);

void reply(Exchange& exchange, const protobuf::Writer& message = {});
void refuse(Exchange& exchange, const Error& error);

void open_stream(Exchange& exchange);
void send(Exchange& exchange, const protobuf::Writer& message);
void finish(Exchange& exchange);

}  // namespace misfire::grpc
