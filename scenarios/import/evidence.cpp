#include "scenarios/import/evidence.hpp"

#include <algorithm>

#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/import/readers.hpp"

namespace misfire::importer {
namespace {

bool is_utf16(std::string_view bytes) {
  static const Pattern start(R"(^(?:\xff\xfe|\xfe\xff|(?:\x00[^\x00]){2}|(?:[^\x00]\x00){2}))");
  return start.in(bytes);
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  if (is_utf16(bytes)) {
    throw InputError(
        "it is UTF-16, as Windows PowerShell's > saves text; convert it first, as in: "
        "iconv -f UTF-16 -t UTF-8 FILE | misfire import");
  }
  static const Pattern invisible(R"(\x1b\[[0-9;:?]*[@-~]?|\xef\xbb\xbf)");
  auto text = replace_all(replace_all(bytes, "\r\n", "\n"), "\xc2\xa0", " ");
  RE2::GlobalReplace(&text, invisible, "");
  // No reader needs more than ASCII.
  for (auto& letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    letter = byte == '\r' || byte == '\n' ? '\n' : byte < ' ' ? ' ' : byte > '~' ? '~' : letter;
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
  for (const auto reader : {read_dockerd_log, read_client_logs, read_errors}) {
    reader(lines, clues);
  }
  std::ranges::stable_sort(clues, {}, &Clue::place);
  return clues;
}

}  // namespace misfire::importer
