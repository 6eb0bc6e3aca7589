// Length fields, as every framed protocol here writes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace misfire {

inline std::string to_big_endian(std::uint64_t value, std::size_t width) {
  std::string bytes(width, '\0');
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, value >>= 8) {
    *byte = static_cast<char>(value & 0xff);
  }
  return bytes;
}

inline std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

}  // namespace misfire
