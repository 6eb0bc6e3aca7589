#include "fakes/kubernetes/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::string_view lowercase_and_digits = "abcdefghijklmnopqrstuvwxyz0123456789";

bool has_only(std::string_view text, std::string_view also) {
  return text.find_first_not_of(concat({lowercase_and_digits, also})) == std::string_view::npos;
}

// Letters and digits at both ends, and `also` between them.
bool is_spelt_with(std::string_view text, std::string_view also, std::size_t longest) {
  return !text.empty() && text.size() <= longest && has_only(text.substr(0, 1), "") &&
         has_only(text.substr(text.size() - 1), "") && has_only(text, also);
}

}  // namespace

bool is_dns_label(std::string_view text) {
  return is_spelt_with(text, "-", longest_label);
}

bool is_dns_subdomain(std::string_view text) {
  const auto is_a_part = [](std::string_view part) {
    return is_spelt_with(part, "-", longest_name);
  };
  return is_spelt_with(text, "-.", longest_name) &&
         std::ranges::all_of(split(text, '.'), is_a_part);
}

bool is_label_key(std::string_view text) {
  const auto slash = text.find('/');
  const auto name = text.substr(slash + 1);
  return !name.empty() && is_label_value(name) &&
         (slash == std::string_view::npos || is_dns_subdomain(text.substr(0, slash)));
}

bool is_label_value(std::string_view text) {
  return text.empty() || is_spelt_with(lowercase(text), "-_.", longest_label);
}

bool is_data_key(std::string_view text) {
  return !text.empty() && text.size() <= longest_name && has_only(lowercase(text), "-_.") &&
         text != "." && !text.starts_with("..");
}

std::optional<double> read_quantity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  const auto suffix = text.substr(end - text.data());
  if (suffix.empty()) return number;
  constexpr std::string_view decimal = "num kMGTPE";
  constexpr std::string_view binary = "KMGTPE";
  if (const auto place = decimal.find(suffix[0]);
      suffix.size() == 1 && suffix != " " && place != std::string_view::npos)
    return number * std::pow(1000.0, static_cast<double>(place) - 3);
  if (const auto place = binary.find(suffix[0]);
      suffix.substr(1) == "i" && place != std::string_view::npos)
    return number * std::pow(1024.0, static_cast<double>(place) + 1);
  return std::nullopt;
}

}  // namespace misfire::vm::kubernetes
