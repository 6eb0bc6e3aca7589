#include "harness/codec/websocket.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <utility>

#include "harness/base/base64.hpp"
#include "harness/base/big_endian.hpp"

namespace misfire::websocket {
namespace {

constexpr unsigned final_bit = 0x80;
constexpr unsigned mask_bit = 0x80;
constexpr std::size_t mask_size = 4;

struct Frame {
  bool final = false;
  Message message;
};

std::optional<Frame> take_frame(std::string& input, bool is_masked) {
  if (input.size() < 2) return std::nullopt;
  const unsigned first = static_cast<unsigned char>(input[0]);
  const unsigned second = static_cast<unsigned char>(input[1]);
  const unsigned opcode = first & ~final_bit;
  if (((second & mask_bit) != 0) != is_masked || opcode > 10 || (opcode > 2 && opcode < 8)) {
    throw HttpError(400,
                    is_masked ? "not a WebSocket frame from a client" : "not a WebSocket frame");
  }
  std::size_t size = second & ~mask_bit;
  const std::size_t size_width = size == 127 ? 8 : size == 126 ? 2 : 0;
  const std::size_t start = 2 + size_width + (is_masked ? mask_size : 0);
  if (input.size() < start) return std::nullopt;
  if (size_width > 0) size = from_big_endian(std::string_view(input).substr(2, size_width));
  if (size > message_limit) {
    throw HttpError(
        413, fmt::format("a WebSocket frame is over the limit of {} MiB", message_limit >> 20));
  }
  if (input.size() < start + size) return std::nullopt;
  Frame frame{(first & final_bit) != 0, {static_cast<Opcode>(opcode), input.substr(start, size)}};
  for (std::size_t i = 0; is_masked && i < size; ++i) {
    auto& byte = frame.message.payload[i];
    byte = static_cast<char>(byte ^ input[start - mask_size + i % mask_size]);
  }
  input.erase(0, start + size);
  return frame;
}

}  // namespace

Fields handshake(const Request& request) {
  const auto salted =
      std::string(request.header("sec-websocket-key")) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return {{"Upgrade", "websocket"},
          {"Connection", "Upgrade"},
          {"Sec-WebSocket-Accept", base64_encode({digest.data(), digest.size()})}};
}

std::string frame_header(Opcode opcode, std::size_t payload_size) {
  const auto first = to_big_endian(final_bit | static_cast<unsigned>(opcode), 1);
  if (payload_size < 126) return first + to_big_endian(payload_size, 1);
  if (payload_size < 65536) return first + '\x7e' + to_big_endian(payload_size, 2);
  return first + '\x7f' + to_big_endian(payload_size, 8);
}

std::string frame(Opcode opcode, std::string_view payload) {
  return frame_header(opcode, payload.size()).append(payload);
}

// A mask of zeros leaves the payload as it is. No cache lies between misfire and the server.
std::string client_frame(Opcode opcode, std::string_view payload) {
  auto header = frame_header(opcode, payload.size());
  header[1] = static_cast<char>(header[1] | mask_bit);
  return header.append(mask_size, '\0').append(payload);
}

std::string close_frame(int code) {
  return frame(Opcode::close, to_big_endian(static_cast<std::uint64_t>(code), 2));
}

std::optional<Message> Decoder::decode(std::string& input) {
  while (auto frame = take_frame(input, sender_ == Sender::client)) {
    auto& message = frame->message;
    if (message.opcode >= Opcode::close) return std::move(message);
    if ((message.opcode == Opcode::continuation) != fragments_.has_value()) {
      throw HttpError(400, "a WebSocket fragment is out of order");
    }
    if (fragments_) {
      fragments_->payload += message.payload;
    } else {
      fragments_ = std::move(message);
    }
    if (fragments_->payload.size() > message_limit) {
      throw HttpError(
          413, fmt::format("a WebSocket message is over the limit of {} MiB", message_limit >> 20));
    }
    if (frame->final) return std::exchange(fragments_, std::nullopt);
  }
  return std::nullopt;
}

}  // namespace misfire::websocket
