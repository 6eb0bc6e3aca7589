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

bool is_one_placeholder(std::string_view wanted) {
  return wanted.starts_with('{') && wanted.find('}') + 1 == wanted.size();
}

void capture(std::string_view placeholder, std::string_view text, Captures& captures) {
  const std::size_t marks = placeholder.ends_with("...}") ? 5 : 2;
  captures.values.emplace_back(placeholder.substr(1, placeholder.size() - marks), text);
}

// Beside other text, as in "{name}.{type}", a placeholder takes at least one character, and an
// earlier one takes as much as it can. Matching from the end gives that with no backtracking.
bool match_segment(std::string_view wanted, std::string_view text, Captures& captures) {
  if (is_one_placeholder(wanted)) {
    capture(wanted, text, captures);
    return true;
  }
  const auto take_last_text = [&] {
    const auto last = wanted.substr(wanted.rfind('}') + 1);
    wanted.remove_suffix(last.size());
    return last;
  };
  const auto suffix = take_last_text();
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  while (!wanted.empty()) {
    const auto placeholder = wanted.substr(wanted.rfind('{'));
    wanted.remove_suffix(placeholder.size());
    const auto before = take_last_text();
    if (text.size() <= before.size()) return false;
    const auto at = text.rfind(before, wanted.empty() ? 0 : text.size() - before.size() - 1);
    if (at == std::string_view::npos) return false;
    capture(placeholder, text.substr(at + before.size()), captures);
    text = text.substr(0, at);
  }
  return text.empty();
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
    if (wanted.find("...}") != std::string_view::npos) {
      const std::size_t after = path.empty() ? 0 : 1 + std::ranges::count(path, '/');
      if (segments.size() < after) return std::nullopt;
      const auto rest = fmt::format("{}", fmt::join(segments.first(segments.size() - after), "/"));
      if (!match_segment(wanted, rest, captures)) return std::nullopt;
      segments = segments.last(after);
      continue;
    }
    if (segments.empty() || !match_segment(wanted, segments[0], captures)) return std::nullopt;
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
