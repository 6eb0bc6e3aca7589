#include "cli/import/scan.hpp"

#include <algorithm>
#include <array>

#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::size_t longest_path = 2048;

bool starts_with_url(std::string_view word) {
  return std::ranges::any_of(
      std::array{"http://", "https://", "ws://", "wss://", "http+docker://", "http+unix://"},
      [&](const char* scheme) { return word.starts_with(scheme); });
}

// The path in what follows "://". Logged URLs are often not valid ones: a password may have a
// bare slash in it, which a URL parser would take for the start of the path.
std::string_view path_after_host(std::string_view rest) {
  const auto has_valid_port = [](std::string_view text) {
    const auto authority = text.substr(0, text.find('/'));
    const auto colon = authority.rfind(':');
    return colon == npos || authority.ends_with(']') ||
           authority.find_first_not_of(digits, colon + 1) == npos;
  };
  if (const auto at = rest.rfind('@'); at < rest.find('/') || (at != npos && rest.find(':') < at)) {
    const bool is_name =
        rest.substr(at).starts_with("@sha256") || rest.substr(0, at).ends_with('/');
    if (!is_name) rest.remove_prefix(at + 1);
  }
  const auto slash = rest.find('/');
  return slash == npos || !has_valid_port(rest) ? std::string_view() : rest.substr(slash);
}

}  // namespace

std::string_view after(std::string_view text, std::string_view marker) {
  const auto at = text.find(marker);
  return at == npos ? std::string_view() : text.substr(at + marker.size());
}

std::optional<std::int64_t> leading_number(std::string_view text) {
  return parse_integer(text.substr(0, text.find_first_not_of(digits)));
}

std::optional<int> status_between(std::string_view text, std::string_view before,
                                  std::string_view behind) {
  const auto anchor = before.empty() ? behind : before;
  for (auto at = text.find(anchor); at != npos; at = text.find(anchor, at + 1)) {
    if (before.empty() && at < 3) continue;
    const auto rest = text.substr(before.empty() ? at - 3 : at + before.size());
    const auto status = leading_number(rest.substr(0, 4)).value_or(0);
    if (status >= 100 && status <= 599 && rest.substr(3).starts_with(behind)) {
      return static_cast<int>(status);
    }
  }
  return std::nullopt;
}

std::string_view method_named(std::string_view word) {
  if (word.size() < 3 || word.size() > 7) return {};
  const auto lower = lowercase(word);
  for (const std::string_view method :
       {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}) {
    if (lowercase(method) == lower) return method;
  }
  return {};
}

Target target_at(std::string_view text, std::string_view method) {
  auto path = text.substr(0, text.find_first_of(" \"'\\<>?#"));
  // Clients log an exec over a WebSocket with an https URL too.
  const auto query = text.substr(path.size(), text.find(' ', path.size()) - path.size());
  const bool websocket =
      path.starts_with("ws") ||
      (path.ends_with("/exec") && (contains(query, "cmd=") || contains(query, "command=")));
  if (starts_with_url(path)) path = path_after_host(after(path, "://"));
  path = path.substr(0, std::min(path.find_first_of(";&"), longest_path));
  // The sentence goes on after it.
  path = path.substr(0, path.find_last_not_of(":,.)]") + 1);
  if (!path.starts_with('/')) return {method};
  return {method, std::string(path), websocket};
}

Target find_target(std::string_view line) {
  constexpr std::string_view gaps = " \"'\\([<=";
  std::string_view previous;
  for (auto at = line.find_first_not_of(gaps); at != npos; at = line.find_first_not_of(gaps, at)) {
    const auto word = line.substr(at, line.find_first_of(gaps, at) - at);
    const auto method = method_named(previous);
    if (starts_with_url(word) || (word.starts_with('/') && (!method.empty() || previous == "url:")))
      return target_at(line.substr(at), method);
    previous = word;
    at += word.size();
  }
  return {};
}

}  // namespace misfire::importer
