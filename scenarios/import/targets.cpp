#include "scenarios/import/targets.hpp"

#include "harness/base/strings.hpp"
#include "scenarios/import/pattern.hpp"

namespace misfire::importer {

std::string_view method_named(std::string_view word) {
  const auto lower = lowercase(word);
  for (const std::string_view method :
       {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}) {
    if (lowercase(method) == lower) return method;
  }
  return {};
}

Target target_at(std::string_view text, std::string_view method) {
  constexpr std::size_t longest_path = 2048;
  // Logged URLs are often not valid ones: a password may have a bare slash in it, which a URL
  // parser would take for the start of the path.
  static const Pattern url(R"(^(?:[\w+]+://(?:(?:[^/]*:.*[^/]|[^/]*)@)?)"
                           R"((?:\[[^\]]*\]|[^/:@]*)(?::\d*)?)?(/[^;&]*))");
  // Clients log an exec over a WebSocket with an https URL too.
  static const Pattern websocket(R"(^ws|^[^ ?]*/exec\?\S*(?:cmd|command)=)");
  const auto found = url.find(text.substr(0, text.find_first_of(" \"'`\\<>?#")));
  // OkHttp hides a path behind three dots.
  if (!found || (*found)[1].starts_with("/...")) return {method};
  const auto path = (*found)[1].substr(0, longest_path);
  // The sentence goes on after it.
  return {method, std::string(path.substr(0, path.find_last_not_of(":,.)]}") + 1)),
          websocket.in(text)};
}

Target find_target(std::string_view line) {
  // A path counts only after a method or a label, such as the one in Rust's dump of a URL.
  static const Pattern request(
      R"((?i)\b(?:(get|post|put|patch|delete|head|options)(?: request for|, url)?|url:|)"
      R"((?:None|\d+\)), path:)[ "'\\(\[<=]+((?:(?:https?|wss?|http\+\w+):/)?/\S*))"
      R"(|\b((?:https?|wss?|http\+\w+)://\S*))");
  static const Pattern manual(R"(^https://(?:docs\.|developer\.|github\.com/|[^/]*/docs/))");
  while (const auto found = request.take(line)) {
    if (manual.in((*found)[3])) continue;
    return target_at(concat({(*found)[2], (*found)[3]}), method_named((*found)[1]));
  }
  return {};
}

Target python_call(std::string_view source) {
  constexpr std::size_t longest_source = 1000;
  static const Pattern field(R"(\{[^{}]*\})");
  static const Pattern call(R"(\.(?:(?:request|stream)\(\s*["'](\w+)["'],|(\w+)\()\s*(?:url=)?)");
  static const Pattern term(
      R"re(^[ +]*(?:[fr]?"([^"]*)"|[fr]?'([^']*)'|(\w(?:[\w.]|\([^()]*\)|\[[^\]]*\])*)))re");
  std::string code(source.substr(0, longest_source));
  RE2::GlobalReplace(&code, field, "0");
  std::string_view rest = code;
  while (const auto found = call.take(rest)) {
    const auto method = method_named(concat({(*found)[1], (*found)[2]}));
    if (method.empty()) continue;
    std::string url;
    for (auto argument = rest; const auto part = term.take(argument);) {
      // Only a whole segment or the base can be computed; anything else is taken for a query.
      const bool segment = !(*part)[3].empty() && url.ends_with('/');
      url += concat({(*part)[1], (*part)[2], segment ? "0" : ""});
    }
    const auto start = contains(url, "://") ? 0 : url.find_first_of("/?");
    if (start != std::string::npos) return target_at(url.substr(start), method);
  }
  return {};
}

}  // namespace misfire::importer
