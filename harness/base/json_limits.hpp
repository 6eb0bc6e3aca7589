// Parsed JSON takes many times the memory of its text, and copying or printing it recurses.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace misfire {

// Counts what a parser meets. Each step returns false once a limit is passed.
class JsonLimiter {
 public:
  explicit JsonLimiter(std::size_t depth_limit = 200) : depth_limit_(depth_limit) {}

  bool value();
  bool key();
  bool open();
  void close() { keys_.pop_back(); }
  // Which limit was passed, if any.
  const std::optional<std::string>& problem() const { return problem_; }

 private:
  bool refuse(std::string problem);

  std::size_t depth_limit_;
  std::size_t values_ = 0;
  std::vector<std::size_t> keys_;  // So far, at each open level.
  std::optional<std::string> problem_;
};

// Says which limit `text` is over, without building it. Malformed text is left to its parser.
std::optional<std::string> over_json_limits(std::string_view text);

}  // namespace misfire
