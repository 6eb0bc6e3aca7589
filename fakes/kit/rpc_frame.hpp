// How gRPC and Connect delimit a message: a byte of flags, and then its size in four bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/base/big_endian.hpp"

namespace misfire {

struct RpcFrame {
  char flags = 0;
  std::string_view message;

  std::string wire() const { return (flags + to_big_endian(message.size(), 4)).append(message); }

  // Removes the first from `bytes`. Nothing if they end inside it.
  static std::optional<RpcFrame> take(std::string_view& bytes) {
    constexpr std::size_t head = 5;
    if (bytes.size() < head) return std::nullopt;
    const auto size = from_big_endian(bytes.substr(1, 4));
    if (size > bytes.size() - head) return std::nullopt;
    const RpcFrame frame{bytes[0], bytes.substr(head, size)};
    bytes.remove_prefix(head + size);
    return frame;
  }
};

}  // namespace misfire
