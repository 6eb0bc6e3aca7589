// Seeded randomness and hashing that give the same results with every standard library.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace misfire {

// FNV-1a. Pass an earlier result as `hash` to continue it.
constexpr std::uint64_t stable_hash(std::string_view bytes,
                                    std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

// SplitMix64. Each purpose has its own stream, so a draw for one never shifts another.
class Random {
 public:
  Random(std::uint64_t seed, std::string_view purpose) : state_(seed) {
    state_ = next() ^ stable_hash(purpose);
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

  std::string text(std::size_t length, std::string_view alphabet = "0123456789abcdef") {
    std::string result(length, '\0');
    for (char& letter : result) letter = alphabet[below(alphabet.size())];
    return result;
  }

 private:
  std::uint64_t state_;
};

}  // namespace misfire
