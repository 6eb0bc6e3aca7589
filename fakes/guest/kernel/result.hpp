// What a system call gives: a value, or an errno.
#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

namespace misfire::guest {

using Errno = int;  // Zero for success.

struct Failure {
  Errno error = 0;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Failure failure) : error_(failure.error) {}

  explicit operator bool() const { return error_ == 0; }
  Errno error() const { return error_; }
  // After a failure, the value is a default one.
  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

 private:
  T value_{};
  Errno error_ = 0;
};

// As glibc words it, whatever the host's library or locale: "No such file or directory".
std::string_view error_text(Errno error);

}  // namespace misfire::guest
