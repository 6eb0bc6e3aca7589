#include "fakes/kit/router.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace misfire {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const auto taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

}  // namespace

std::string Captures::operator[](std::string_view name) const {
  const auto found = std::ranges::find(values, name, &decltype(values)::value_type::first);
  return found == values.end() ? "" : found->second;
}

std::optional<Captures> match_path(std::string_view path, Segments segments) {
  Captures captures;
  while (!path.empty()) {
    const auto wanted = take_until(path, '/');
    if (wanted.ends_with("...}")) {
      const std::size_t after = path.empty() ? 0 : 1 + std::ranges::count(path, '/');
      if (segments.size() < after) return std::nullopt;
      captures.values.emplace_back(
          wanted.substr(1, wanted.size() - 5),
          fmt::format("{}", fmt::join(segments.first(segments.size() - after), "/")));
      segments = segments.last(after);
      continue;
    }
    if (segments.empty()) return std::nullopt;
    if (wanted.starts_with('{')) {
      captures.values.emplace_back(wanted.substr(1, wanted.size() - 2), segments[0]);
    } else if (wanted != segments[0]) {
      return std::nullopt;
    }
    segments = segments.subspan(1);
  }
  return segments.empty() ? std::optional(std::move(captures)) : std::nullopt;
}

bool allows_method(std::string_view methods, std::string_view method) {
  while (!methods.empty()) {
    if (take_until(methods, ' ') == method) return true;
  }
  return false;
}

}  // namespace misfire
