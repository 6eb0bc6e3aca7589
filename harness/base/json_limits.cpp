#include "harness/base/json_limits.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace misfire {
namespace {

constexpr std::size_t value_limit = 2'000'000;
// An object that keeps the order of its keys finds one by looking at all.
constexpr std::size_t key_limit = 10'000;

// The library's own parser callback would do, but takes quadratic time on a list of objects.
struct Counter final : nlohmann::json_sax<nlohmann::json> {
  JsonLimiter limiter;

  bool value() { return limiter.value(); }
  bool open() { return limiter.value() && limiter.open(); }
  bool close() {
    limiter.close();
    return true;
  }

  bool null() override { return value(); }
  bool boolean(bool) override { return value(); }
  bool number_integer(number_integer_t) override { return value(); }
  bool number_unsigned(number_unsigned_t) override { return value(); }
  bool number_float(number_float_t, const string_t&) override { return value(); }
  bool string(string_t&) override { return value(); }
  bool binary(binary_t&) override { return value(); }
  bool key(string_t&) override { return limiter.key(); }
  bool start_object(std::size_t) override { return open(); }
  bool start_array(std::size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }
};

}  // namespace

bool JsonLimiter::refuse(std::string problem) {
  problem_ = std::move(problem);
  return false;
}

bool JsonLimiter::value() {
  return ++values_ <= value_limit ||
         refuse(fmt::format("over the limit of {} JSON values", value_limit));
}

bool JsonLimiter::key() {
  return ++keys_.back() <= key_limit ||
         refuse(fmt::format("over the limit of {} keys in one object", key_limit));
}

bool JsonLimiter::open() {
  keys_.push_back(0);
  return keys_.size() <= depth_limit_ ||
         refuse(fmt::format("nested deeper than the limit of {}", depth_limit_));
}

std::optional<std::string> over_json_limits(std::string_view text) {
  constexpr std::size_t too_short_for_any = 200;
  if (text.size() <= too_short_for_any) return std::nullopt;
  Counter counter;
  nlohmann::json::sax_parse(text, &counter);
  return counter.limiter.problem();
}

}  // namespace misfire
