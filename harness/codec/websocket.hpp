// RFC 6455. Faults cut frames at any byte, which a stream class would not
// allow, so frames are plain strings here.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/provider/message.hpp"

namespace misfire::websocket {

enum class Opcode { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

struct Message {
  Opcode opcode = Opcode::binary;
  std::string payload;
};

inline constexpr std::size_t message_limit = request_body_limit;

// The headers that accept `request`, declining every extension.
Fields handshake(const Request& request);

std::string frame_header(Opcode opcode, std::size_t payload_size);
std::string frame(Opcode opcode, std::string_view payload);
std::string close_frame(int code = 1000);
std::string client_frame(Opcode opcode, std::string_view payload);

enum class Sender { client, server };

class Decoder {
 public:
  explicit Decoder(Sender sender = Sender::client) : sender_(sender) {}
  // Takes the next whole message from the front of `input`. Throws HttpError on a bad frame.
  std::optional<Message> decode(std::string& input);

 private:
  Sender sender_;
  std::optional<Message> fragments_;
};

}  // namespace misfire::websocket
