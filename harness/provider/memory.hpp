// What a run holds besides its requests, replies and output: all that is in its guests, and what
// the ledger keeps about each reply. It adds up sizes, so it is the same in equal runs.
#pragma once

#include <cstddef>
#include <utility>

namespace misfire {

inline constexpr std::size_t run_memory_limit = std::size_t{256} << 20;

class MemoryAccount {
 public:
  // Until the run ends.
  void keep(std::size_t bytes) { held_ += bytes; }
  bool is_over() const { return held_ > run_memory_limit; }

 private:
  friend class Holding;

  std::size_t held_ = 0;
};

// Bytes that are on an account for as long as this lasts. A copy is on it again.
class Holding {
 public:
  Holding() = default;
  explicit Holding(MemoryAccount& account, std::size_t bytes = 0) : account_(&account) {
    set(bytes);
  }
  Holding(const Holding& other) : account_(other.account_) { set(other.bytes_); }
  Holding(Holding&& other) noexcept
      : account_(other.account_), bytes_(std::exchange(other.bytes_, 0)) {}
  Holding& operator=(Holding other) noexcept {
    std::swap(account_, other.account_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Holding() { set(0); }

  std::size_t bytes() const { return bytes_; }
  void set(std::size_t bytes) {
    if (account_ != nullptr) account_->held_ = account_->held_ - bytes_ + bytes;
    bytes_ = bytes;
  }
  void add(std::size_t bytes) { set(bytes_ + bytes); }

 private:
  MemoryAccount* account_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace misfire
