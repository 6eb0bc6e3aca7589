#include "scenarios/import/printed_error.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "harness/base/strings.hpp"
#include "harness/judge/words.hpp"

namespace misfire {
namespace {

std::optional<PrintedFrame> python_frame_in(const std::string& line) {
  static const RE2 python(R"re(File "([^"]*[/\\])?([^"]+)", line (\d+), in (\S+))re");
  PrintedFrame frame;
  return RE2::PartialMatch(line, python, &frame.folder, &frame.file, &frame.line, &frame.function)
             ? std::optional(frame)
             : std::nullopt;
}

std::optional<PrintedFrame> other_frame_in(const std::string& line) {
  static const RE2 named(
      R"(\bat (?:async |new )?(\S+?)(?: \[as \S+\])? ?\((\S*[/\\])?([^/\\\s]+?):(\d+)(?::\d+)?\))");
  static const RE2 bare(
      R"((?:\bat (?:async )?|^)(\S*[/\\])?([^/\\\s]+\.[a-z]+):(\d+)(?::\d+)?(?: \+0x\w+| \{)?$)");
  PrintedFrame frame;
  const bool found =
      RE2::PartialMatch(line, named, &frame.function, &frame.folder, &frame.file, &frame.line) ||
      RE2::PartialMatch(line, bare, &frame.folder, &frame.file, &frame.line);
  return found ? std::optional(frame) : std::nullopt;
}

// Of a record in JSON or logfmt, its message and its error. Empty for any other line.
std::string message_in_record(const std::string& line) {
  static const RE2 level(R"re(\b(?:level|severity|levelname)(?:": ?|=))re");
  static const RE2 message(R"re(\b(?:msg|message|event)(?:": ?|=)"(.*?)"(?:,\s?"|\}|\s\w+=|$))re");
  static const RE2 error(R"re(\b(?:err|error)(?:": ?|=)"(.*?)"(?:,\s?"|\}|\s\w+=|$))re");
  std::string said;
  std::string reason;
  if (!RE2::PartialMatch(line, level) || !RE2::PartialMatch(line, message, &said)) return "";
  return RE2::PartialMatch(line, error, &reason) ? concat({said, ": ", reason}) : said;
}

std::string without_logger(std::string line) {
  // A time or a [field], and then perhaps a level, with a logger's name on either side of it.
  static const RE2 prefix(
      R"(^(?:(?:\d{4}[-/]\d\d[-/]\d\d(?:T[\d:.]+(?:Z|[+-][\d:]+)?)?|\d\d:\d\d:\d\d(?:[.,]\d+)?|)"
      R"(\[(?:[\d :.,/TZ+-]+|[\w.:/-]+ *)\]|[\w.-]+ +\|)[ |:-]+)*)"
      R"((?:(?:[a-z_][\w.]*[ |-]+)?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)[ |:-]+)"
      R"((?:\[[\w.:/-]+\]:? *)*)?)");
  static const RE2 name(R"(^[a-z_][a-z_.]*(?::| +[-|] ) *)");
  if (auto message = message_in_record(line); !message.empty()) return message;
  auto whole = line;
  RE2::Replace(&line, prefix, "");
  if (line.empty() || line == whole) return whole;
  // What looks like a name may be most of a short message.
  auto rest = line;
  RE2::Replace(&rest, name, "");
  return words_in_line(rest).size() >= 3 || names_an_exception(rest) ? rest : line;
}

}  // namespace

PrintedError read_printed_error(std::string_view text) {
  // A logger may have put the whole of it on one line, in quotes.
  const auto plain =
      replace_all(replace_all(replace_all(text, "\\n", "\n"), "\\\"", "\""), "\\t", " ");
  // Which of a runtime's own frames show depends on its version, and on timing.
  static const RE2 says_nothing(
      R"(\bat .*(?:node:|<anonymous>\)|\(index \d|Native Method)|^node:|Traceback \(most recent|During handling of|The above exception|^\.\.\. \d+ |^Node\.js v|^[^A-Za-z]*$)");
  PrintedError error;
  std::size_t stack = 0;
  auto code_column = std::string_view::npos;  // Python indents a frame's code from here.
  std::vector<PrintedFrame> python_frames;
  for (const auto whole : split(plain, '\n')) {
    const std::string line(trim(whole).substr(0, 2000));
    if (RE2::PartialMatch(line, says_nothing)) continue;
    if (auto frame = python_frame_in(line)) {
      code_column = whole.find("File \"");
      python_frames.emplace_back(std::move(*frame)).stack = stack;
      continue;
    }
    if (code_column < whole.size() && whole.substr(code_column).starts_with("  ")) {
      auto& code = python_frames.back().code;
      if (code.empty()) code = trim(whole.substr(code_column));
      continue;
    }
    code_column = std::string_view::npos;
    if (auto frame = other_frame_in(line)) {
      error.frames.emplace_back(std::move(*frame)).stack = stack;
      continue;
    }
    error.lines.push_back({line, without_logger(line)});
    if (names_an_exception(line)) ++stack;
  }
  error.frames.insert(error.frames.end(), python_frames.rbegin(), python_frames.rend());
  return error;
}

bool names_an_exception(const std::string& line) {
  static const RE2 pattern(
      R"((?:^|[\s"])[\w.$]*(?:Error|Exception|Timeout)(?: \[\w+\])?(?:: |$)|^[a-z]\w*(?:\.\w+)*\.[A-Z]\w+(?:: |$))");
  static const RE2 code(R"(^(?:raise|throw|except|catch|return|with|const|let|var)\b)");
  return RE2::PartialMatch(line, pattern) && !RE2::PartialMatch(line, code);
}

std::vector<std::string_view> words_in_line(std::string_view line) {
  auto words = tokens_of(line);
  std::erase_if(words, [](std::string_view token) {
    return !is_word(token) || token.find_first_of("0123456789") != std::string_view::npos;
  });
  return words;
}

}  // namespace misfire
