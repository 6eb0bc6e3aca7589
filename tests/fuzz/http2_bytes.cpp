#include "tests/fuzz/http2_bytes.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"

namespace misfire::fuzz {
namespace {

std::string varint(std::size_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

// A literal that HPACK neither indexes nor compresses.
std::string hpack_field(std::string_view name, std::string_view value) {
  std::string bytes(1, '\0');
  for (const auto text : {name, value}) {
    bytes += text.size() < 0x7f ? varint(text.size()) : '\x7f' + varint(text.size() - 0x7f);
    bytes += text;
  }
  return bytes;
}

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const auto taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
  return taken;
}

}  // namespace

std::string http2_frame(char type, char flags, unsigned stream, std::string_view payload) {
  return to_big_endian(payload.size(), 3) + type + flags + to_big_endian(stream, 4) +
         std::string(payload);
}

std::string http2_request(unsigned stream, std::string_view text) {
  enum : char { data = 0, headers = 1, end_stream = 1, end_headers = 4 };
  auto head = take_until(text, "\r\n\r\n");
  auto line = take_until(head, "\r\n");
  auto block = hpack_field(":method", take_until(line, " "));
  block += hpack_field(":path", line) + hpack_field(":scheme", "http") +
           hpack_field(":authority", "fake:80");
  while (!head.empty()) {
    auto field = take_until(head, "\r\n");
    const auto name = take_until(field, ": ");
    block += hpack_field(name, field);
  }
  return http2_frame(headers, end_headers, stream, block) +
         http2_frame(data, end_stream, stream, text);
}

std::string grpc_request(unsigned stream, std::string_view text) {
  auto request =
      concat({"POST ", take_until(text, " "), "\r\ncontent-type: application/grpc\r\n\r\n"});
  do {
    const auto message = unescaped(take_until(text, " "));
    request += to_big_endian(message.size(), 5) + message;
  } while (!text.empty());
  return http2_request(stream, request);
}

std::string unescaped(std::string_view text) {
  std::vector<std::string> open(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 2 < text.size()) {
      unsigned byte = 0;
      std::from_chars(text.data() + at + 1, text.data() + at + 3, byte, 16);
      open.back() += static_cast<char>(byte);
      at += 2;
    } else if (text[at] == '(') {
      open.emplace_back();
    } else if (text[at] == ')' && open.size() > 1) {
      const auto inner = std::move(open.back());
      open.pop_back();
      open.back() += varint(inner.size()) + inner;
    } else {
      open.back() += text[at];
    }
  }
  return open.front();
}

}  // namespace misfire::fuzz
