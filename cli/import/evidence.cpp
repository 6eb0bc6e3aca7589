#include "cli/import/evidence.hpp"

#include <algorithm>

#include "cli/import/readers.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

bool is_utf16(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return true;
  const auto is_zero = [&](std::size_t at) { return bytes[at] == '\0'; };
  return bytes.size() >= 4 && is_zero(0) == is_zero(2) && is_zero(1) == is_zero(3) &&
         is_zero(0) != is_zero(1);
}

// How much of `bytes` is one unit, and what it reads as. No reader needs more than ASCII.
std::pair<std::size_t, std::string_view> first_unit(std::string_view bytes) {
  if (bytes.starts_with("\x1b[")) {
    const auto last = std::min(bytes.find_first_not_of("0123456789;:?", 2), bytes.size() - 1);
    return {bytes[last] >= '@' ? last + 1 : std::max<std::size_t>(last, 2), ""};
  }
  if (bytes.starts_with("\xef\xbb\xbf")) return {3, ""};
  if (bytes.starts_with("\xc2\xa0")) return {2, " "};
  if (bytes.starts_with("\r\n")) return {2, "\n"};
  if (bytes[0] == '\r' || bytes[0] == '\n') return {1, "\n"};
  const auto byte = static_cast<unsigned char>(bytes[0]);
  return {1, byte < ' ' ? " " : byte > '~' ? "~" : bytes.substr(0, 1)};
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  if (is_utf16(bytes)) {
    throw InputError(
        "it is UTF-16, as Windows PowerShell's > saves text; convert it first, as in: "
        "iconv -f UTF-16 -t UTF-8 FILE | misfire import");
  }
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto [size, reads_as] = first_unit(bytes);
    text += reads_as;
    bytes.remove_prefix(size);
  }
  return text;
}

Clues read_clues(std::string_view text) {
  Clues clues;
  if (is_har(text)) {
    read_har(text, clues);
    return clues;
  }
  check_line_limit("it", text);
  auto lines = split(text, '\n');
  for (const auto reader : {read_dockerd_log, read_httpx_log, read_urllib3_log, read_errors}) {
    reader(lines, clues);
  }
  std::ranges::stable_sort(clues, {}, &Clue::place);
  return clues;
}

}  // namespace misfire::importer
