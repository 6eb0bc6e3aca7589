#include "harness/report/markup.hpp"

#include <fmt/format.h>

#include "harness/base/strings.hpp"

namespace misfire {

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const auto line : split(text, '\n')) {
    for (const char letter : printable(line, SIZE_MAX)) {
      if (contains("<>&\"'", {&letter, 1})) {
        escaped += fmt::format("&#{};", static_cast<int>(letter));
      } else {
        escaped += letter;
      }
    }
    escaped += '\n';
  }
  if (!text.empty() && !text.ends_with('\n')) escaped.pop_back();
  return escaped;
}

}  // namespace misfire
