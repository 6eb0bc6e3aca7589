// Owning file descriptors, and turning failed system calls into exceptions.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace misfire {

template <class Result>
Result checked(Result result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void reset() { const Descriptor closed(std::exchange(number_, -1)); }

 private:
  int number_ = -1;
};

// For a call whose failure is an answer, such as "it is gone". Running out of descriptors must not
// pass for that answer, so it throws.
inline Descriptor opened(int result, const char* what) {
  return Descriptor(result < 0 && (errno == EMFILE || errno == ENFILE) ? checked(result, what)
                                                                       : result);
}

}  // namespace misfire
