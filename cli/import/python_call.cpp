#include "cli/import/python_call.hpp"

#include "cli/import/scan.hpp"
#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

// Appends the string literal that `code` starts with, and returns its length in the code.
std::size_t take_literal(std::string_view code, std::string& text) {
  int braces = 0;
  std::size_t at = 1;
  for (; at < code.size() && (code[at] != code[0] || braces > 0); ++at) {
    if (code[at] == '{' && braces++ == 0) text += '0';
    if (braces == 0) text += code[at];
    if (code[at] == '}' && braces > 0) --braces;
  }
  return at + 1;
}

std::string first_argument(std::string_view code) {
  std::string text;
  std::string nested;
  int depth = 0;
  for (std::size_t at = 0; at < code.size();) {
    const char letter = code[at];
    if (letter == '"' || letter == '\'') {
      at += take_literal(code.substr(at), depth == 0 ? text : nested);
      if (depth == 0 && at < code.size() && code[at] == '.') break;  // .format(
      continue;
    }
    if (depth == 0 && (letter == ',' || letter == ')' || letter == '%')) break;
    if (contains("([{", {&letter, 1})) ++depth;
    if (contains(")]}", {&letter, 1})) --depth;
    // Only a whole segment or the base can be computed; anything else is taken for a query.
    if (letter != ' ' && letter != '+' && text.ends_with('/')) text += '0';
    ++at;
  }
  return text;
}

}  // namespace

Target python_call(std::string_view source) {
  constexpr std::size_t longest_source = 1000;
  source = source.substr(0, longest_source);
  for (auto open = source.find('('); open != npos; open = source.find('(', open + 1)) {
    const auto dot = source.rfind('.', open);
    if (dot == npos) continue;
    const auto name = source.substr(dot + 1, open - dot - 1);
    auto arguments = source.substr(open + 1);
    auto method = method_named(name);
    if (name == "request" || name == "stream") {
      method = method_named(first_argument(arguments));
      arguments = after(arguments, ",");
    }
    if (method.empty()) continue;
    const auto url = first_argument(arguments);
    const auto start = contains(url, "://") ? 0 : url.find_first_of("/?");
    if (start != npos) return target_at(std::string_view(url).substr(start), method);
  }
  return {};
}

}  // namespace misfire::importer
