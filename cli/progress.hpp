// A search's real time: its budget, and a bar on a terminal or a plain line now and then in a log.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "misfire/fault.hpp"

namespace misfire {

class Progress {
 public:
  explicit Progress(std::optional<Duration> budget);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  std::optional<std::chrono::steady_clock::time_point> deadline() const {
    return budget_ ? std::optional(start_ + *budget_) : std::nullopt;
  }
  // `what` is being counted, as in "plans". It must outlive this.
  void show(std::size_t done, std::size_t total, std::string_view what);
  // From any thread.
  void say(std::string_view line) const;

 private:
  using Count = std::pair<Duration, std::size_t>;  // When how many plans were done.

  Duration elapsed() const { return std::chrono::steady_clock::now() - start_; }

  std::optional<Duration> budget_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool terminal_;
  std::optional<Duration> shown_;
  std::string_view what_;
  Count first_;
};

}  // namespace misfire
