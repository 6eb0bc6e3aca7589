#include "fakes/kubernetes/quantity.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/provider/message.hpp"

namespace misfire::vm::kubernetes {
namespace {

// Each is a thousand times the one before, or 1,024 times.
constexpr std::string_view decimal_units[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
constexpr std::string_view binary_units[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

struct Unit {
  std::int64_t tens = 0;
  std::int64_t kibis = 0;
  bool is_exponent = false;
};

std::optional<Unit> read_unit(std::string_view text) {
  if (const auto* unit = std::ranges::find(decimal_units, text); unit != std::end(decimal_units))
    return Unit{.tens = (unit - decimal_units - 3) * 3};
  if (const auto* unit = std::ranges::find(binary_units, text); unit != std::end(binary_units))
    return Unit{.kibis = unit - binary_units};
  if (!text.starts_with('e') && !text.starts_with('E')) return std::nullopt;
  const auto exponent = parse_integer(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
  if (!exponent) return std::nullopt;
  return Unit{.tens = std::clamp<std::int64_t>(*exponent, -99, 99), .is_exponent = true};
}

std::string_view take_digits(std::string_view& text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// In the largest unit of its own sort that leaves a whole number.
std::string shortest_form(std::int64_t count, const Unit& unit) {
  if (count == 0) return "0";
  std::int64_t steps = 0;
  if (unit.kibis > 0 && count % 1000 == 0 && count / 1000 >= 1024) {
    for (count /= 1000; count % 1024 == 0; count /= 1024) ++steps;
    return fmt::format("{}{}", count, binary_units[steps]);
  }
  for (; count % 1000 == 0; count /= 1000) ++steps;
  if (unit.is_exponent && steps != 1) return fmt::format("{}e{}", count, (steps - 1) * 3);
  return fmt::format("{}{}", count, decimal_units[steps + 2]);
}

}  // namespace

Quantity read_quantity(std::string_view text) {
  text = trim(text);
  const bool is_negative = text.starts_with('-');
  auto rest = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
  const auto whole = take_digits(rest);
  if (rest.starts_with('.')) rest.remove_prefix(1);
  const auto fraction = take_digits(rest);
  const auto unit = read_unit(rest);
  if (text.empty() || !unit)
    throw HttpError(400, "quantities must be a number with a suffix such as m, M or Mi");
  const auto digits = parse_integer(concat({"0", whole, fraction}));
  auto count = digits.value_or(0);
  const auto multiply = [&](std::int64_t factor) {
    if (!digits || count > INT64_MAX / factor) throw NotModelled("the amount " + printable(text));
    count *= factor;
  };
  multiply(std::int64_t{1} << (10 * unit->kibis));
  const auto tens = unit->tens - std::ssize(fraction);
  for (auto power = tens + 3; power > 0; --power) multiply(10);
  for (auto power = tens + 3; power < 0; ++power) count = count / 10 + (count % 10 > 0 ? 1 : 0);
  // The server keeps a text that looks like the shortest form, even if it is not.
  const bool is_kept = unit->kibis > 0 ? fraction.empty() && *digits % 8 != 0
                                       : tens % 3 == 0 && tens >= -3 && *digits % 1000 != 0 &&
                                             parse_integer(whole).value_or(0) > 0;
  return {is_negative ? -count : count,
          is_kept ? std::string(text)
                  : concat({is_negative && count > 0 ? "-" : "", shortest_form(count, *unit)})};
}

}  // namespace misfire::vm::kubernetes
