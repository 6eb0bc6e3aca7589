#include "harness/base/json_limits.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace misfire {
namespace {

constexpr std::size_t json_depth_limit = 200;

// The library's own parser callback would do, but takes quadratic time on a list of objects.
struct Counter final : nlohmann::json_sax<nlohmann::json> {
  std::size_t values = 0;
  std::size_t depth = 0;

  bool value() { return ++values <= json_value_limit; }
  bool open() { return ++depth <= json_depth_limit && value(); }
  bool close() { return depth-- > 0; }

  bool null() override { return value(); }
  bool boolean(bool) override { return value(); }
  bool number_integer(number_integer_t) override { return value(); }
  bool number_unsigned(number_unsigned_t) override { return value(); }
  bool number_float(number_float_t, const string_t&) override { return value(); }
  bool string(string_t&) override { return value(); }
  bool binary(binary_t&) override { return value(); }
  bool key(string_t&) override { return true; }
  bool start_object(std::size_t) override { return open(); }
  bool start_array(std::size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }
};

}  // namespace

std::optional<std::string> over_json_limits(std::string_view text) {
  if (text.size() <= json_depth_limit) return std::nullopt;
  Counter counter;
  nlohmann::json::sax_parse(text, &counter);
  if (counter.depth > json_depth_limit)
    return fmt::format("nested deeper than the limit of {}", json_depth_limit);
  if (counter.values > json_value_limit)
    return fmt::format("over the limit of {} JSON values", json_value_limit);
  return std::nullopt;
}

}  // namespace misfire
