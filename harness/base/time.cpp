#include "harness/base/time.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

namespace misfire {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array<Unit, 6> units{
    {{"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"ns", 1ns}}};

std::string_view take_while(std::string_view& text, std::string_view allowed) {
  const auto taken = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(taken.size());
  return taken;
}

std::tm calendar(Duration moment) {
  return fmt::gmtime((run_epoch + std::chrono::floor<std::chrono::seconds>(moment)).count());
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  double nanoseconds = 0;
  take_while(text, " ");
  do {
    const auto digits = take_while(text, "0123456789.");
    take_while(text, " ");
    const auto* unit = std::ranges::find(units, take_while(text, "hmsun"), &Unit::name);
    take_while(text, " ");
    double count = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
    if (error != std::errc{} || end != digits.end() || unit == units.end()) return std::nullopt;
    nanoseconds += count * static_cast<double>(unit->length.count());
  } while (!text.empty());
  if (nanoseconds > static_cast<double>(longest_duration.count())) return std::nullopt;
  return Duration(std::llround(nanoseconds));
}

std::string format_duration(Duration duration) {
  if (duration == 0s) return "0s";
  const auto* unit = std::ranges::find_if(
      units, [&](const Unit& candidate) { return duration % candidate.length == 0s; });
  return fmt::format("{}{}", duration / unit->length, unit->name);
}

std::string format_seconds(Duration moment) {
  return fmt::format("{}.{:03}s", moment / 1s, moment % 1s / 1ms);
}

std::string rfc3339(Duration moment) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", calendar(moment));
}

std::string rfc3339_nano(Duration moment) {
  const auto fraction = moment - std::chrono::floor<std::chrono::seconds>(moment);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:09}Z", calendar(moment), fraction.count());
}

std::string http_date(Duration moment) {
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", calendar(moment));
}

}  // namespace misfire
