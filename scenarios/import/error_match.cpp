#include "scenarios/import/error_match.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/strings.hpp"
#include "harness/judge/words.hpp"
#include "scenarios/import/evidence.hpp"

namespace misfire {
namespace {

struct StackFrame {
  std::string file;  // Without its folder.
  std::string function;
  std::string line;

  auto place() const { return std::tie(file, function); }
};

struct ErrorText {
  std::vector<std::string> messages;
  std::vector<StackFrame> frames;
};

std::optional<StackFrame> frame_in(const std::string& line) {
  static const RE2 python(R"re(File "(?:[^"]*[/\\])?([^"]+)", line (\d+), in (\S+))re");
  static const RE2 named(
      R"(\bat (?:async |new )?(\S+?)(?: \[as \S+\])? ?\((?:\S*[/\\])?([^/\\\s]+?):(\d+)(?::\d+)?\))");
  static const RE2 bare(
      R"((?:\bat (?:async )?|^)(?:\S*[/\\])?([^/\\\s]+\.[a-z]+):(\d+)(?::\d+)?(?: \+0x\w+| \{)?$)");
  StackFrame frame;
  const bool found = RE2::PartialMatch(line, python, &frame.file, &frame.line, &frame.function) ||
                     RE2::PartialMatch(line, named, &frame.function, &frame.file, &frame.line) ||
                     RE2::PartialMatch(line, bare, &frame.file, &frame.line);
  return found ? std::optional(frame) : std::nullopt;
}

ErrorText read_error(std::string_view text) {
  // A logger may have put the whole of it on one line, in quotes.
  const auto plain =
      replace_all(replace_all(replace_all(text, "\\n", "\n"), "\\\"", "\""), "\\t", " ");
  // Which of a runtime's own frames show depends on its version, and on timing.
  static const RE2 says_nothing(
      R"(\bat .*(?:node:|<anonymous>\)|\(index \d|Native Method)|^node:|Traceback \(most recent|During handling of|The above exception|^\.\.\. \d+ |^Node\.js v|^[^A-Za-z]*$)");
  ErrorText error;
  for (const auto whole : split(plain, '\n')) {
    const std::string line(trim(whole).substr(0, 2000));
    if (RE2::PartialMatch(line, says_nothing)) continue;
    if (auto frame = frame_in(line)) {
      error.frames.push_back(std::move(*frame));
    } else {
      error.messages.push_back(line);
    }
  }
  return error;
}

bool names_an_exception(const std::string& line) {
  static const RE2 pattern(
      R"((?:^|[\s"])[\w.$]*(?:Error|Exception|Timeout)(?: \[\w+\])?(?:: |$)|^[a-z]\w*(?:\.\w+)*\.[A-Z]\w+(?:: |$))");
  static const RE2 code(R"(^(?:raise|throw|except|catch|return|with|const|let|var)\b)");
  return RE2::PartialMatch(line, pattern) && !RE2::PartialMatch(line, code);
}

bool sounds_like_an_error(const std::string& line) {
  static const RE2 pattern(
      R"((?i)error|exception|fail|fatal|panic|cannot|could not|unable|refused|denied|timed out|invalid|(?-i:\bE[A-Z]{4,}\b))");
  return RE2::PartialMatch(line, pattern);
}

Texts words_in_line(std::string_view line) {
  auto words = tokens_of(line);
  std::erase_if(words, [](std::string_view token) {
    return !is_word(token) || token.find_first_of("0123456789") != std::string_view::npos;
  });
  return words;
}

// A status or an exit code says which error it is. Any other number only says when or how much.
bool is_a_code(std::string_view before, std::string_view number, std::string_view line) {
  static const RE2 follows_label(R"((?i)(?:exit|exited|code|status|signal|curl)\W{1,4}$)");
  static const RE2 is_part_of_more(R"((?i)(?:[\d.,:]|\bport\W+|\bpid\W+)$)");
  const auto value = parse_integer(number);
  const std::string context(
      before.substr(before.size() - std::min<std::size_t>(before.size(), 12)));
  return value && (RE2::PartialMatch(context, follows_label) ||
                   (*value >= 400 && *value < 600 && !contains(line, "bytes") &&
                    !RE2::PartialMatch(context, is_part_of_more)));
}

// A regular expression for `line` as it would read on another day and another machine.
std::string pattern_for(std::string line, const std::vector<std::string>& ids) {
  constexpr std::string_view any_name = "\x01";
  constexpr std::string_view any_place = "\x02";
  static const RE2 authority(R"([\w+]+://[^/\s'"]*)");
  static const RE2 address(
      R"(<\w+>|\b\d+(?:\.\d+){3}(?::\d+)?|\blocalhost(?::\d+)?|\$MISFIRE_FOLDER)");
  RE2::GlobalReplace(&line, authority, {any_place.data(), 1});
  RE2::GlobalReplace(&line, address, {any_place.data(), 1});
  if (const auto here = std::filesystem::current_path().string(); here != "/")
    line = replace_all(line, here, any_place);
  for (const auto& id : ids) {
    if (id.size() > 3) line = replace_all(line, id, any_name);
  }
  std::string pattern;
  for (const auto token : tokens_of(line)) {
    const bool has_digits = token.find_first_of("0123456789") != std::string_view::npos;
    const bool is_hex =
        token.size() >= 4 && token.find_first_not_of("abcdef") == std::string_view::npos;
    if (token == any_place) {
      pattern += R"([^\s'"]*)";
    } else if (token == any_name || is_hex ||
               (has_digits && !is_a_code({line.data(), token.data()}, token, line))) {
      pattern += R"([\w.-]+)";
    } else {
      pattern += replace_all(RE2::QuoteMeta({token.data(), token.size()}), "HTTP", "HTTPS?");
    }
  }
  return pattern;
}

bool is_within(const std::vector<StackFrame>& some, const std::vector<StackFrame>& others) {
  return std::ranges::all_of(some, [&](const StackFrame& frame) {
    return std::ranges::count(others, frame.place(), &StackFrame::place) > 0;
  });
}

}  // namespace

struct ErrorMatcher::State {
  ErrorText evidence;
  std::set<std::string> baseline;                      // As patterns.
  std::map<std::string, std::set<std::size_t>> found;  // By pattern, the evidence's lines that fit.

  // A logger may have put words before a line, or fields after it.
  const std::set<std::size_t>& lines_like(const std::string& line,
                                          const std::vector<std::string>& ids) {
    const auto pattern = pattern_for(line, ids);
    const auto [entry, is_new] = found.try_emplace(pattern);
    if (!is_new) return entry->second;
    auto any = concat({R"((?:^|[\s:"'\]=|]))", pattern, R"((?:$|["',\t]|\s+\w+=))"});
    // People also paste a message without the name of its exception.
    const auto colon = line.find(": ");
    if (colon != std::string::npos &&
        words_in_line(std::string_view(line).substr(colon)).size() >= 3)
      any += concat({"|^", pattern_for(line.substr(colon + 2), ids), "$"});
    const RE2 expression(any, RE2::Quiet);
    for (std::size_t i = 0; i < evidence.messages.size(); ++i) {
      if (RE2::PartialMatch(evidence.messages[i], expression)) entry->second.insert(i);
    }
    return entry->second;
  }

  // Whether the evidence says something else where the client said one of `unmatched`.
  bool contradicts(const std::set<std::size_t>& matched,
                   const std::vector<std::string>& unmatched) const {
    for (std::size_t i = 0; i < evidence.messages.size(); ++i) {
      const auto& line = evidence.messages[i];
      if (matched.contains(i)) continue;
      const auto starts_alike = [&](const std::string& own) {
        return own.substr(0, own.find(' ')) == line.substr(0, line.find(' ')) && contains(own, ":");
      };
      if (names_an_exception(line) || (!unmatched.empty() && sounds_like_an_error(line)) ||
          std::ranges::any_of(unmatched, starts_alike))
        return true;
    }
    return false;
  }

  std::size_t words_shared_with(const std::string& line) const {
    std::size_t best = 0;
    const auto own = words_in_line(line);
    for (const auto& message : evidence.messages) {
      const auto theirs = words_in_line(message);
      const std::size_t shared = std::ranges::count_if(
          own, [&](std::string_view word) { return std::ranges::count(theirs, word) > 0; });
      best = std::max(best, 100 * shared / std::max({own.size(), theirs.size(), std::size_t{1}}));
    }
    return best;
  }
};

ErrorMatcher::ErrorMatcher(std::string_view evidence, std::string_view baseline)
    : state_(std::make_unique<State>(State{read_error(evidence), {}, {}})) {
  for (const auto& line : read_error(importer::plain_text(baseline)).messages)
    state_->baseline.insert(pattern_for(line, {}));
}

ErrorMatcher::~ErrorMatcher() = default;

Likeness ErrorMatcher::compare(std::string_view output, const std::vector<std::string>& ids) {
  auto own = read_error(importer::plain_text(output));
  std::erase_if(own.messages,
                [&](const auto& line) { return state_->baseline.contains(pattern_for(line, {})); });
  const bool has_exception = std::ranges::any_of(own.messages, names_an_exception);
  Likeness likeness;
  std::set<std::size_t> matched;
  std::vector<std::string> unmatched;
  bool says_the_same = false;
  for (const auto& line : own.messages) {
    const auto& like = state_->lines_like(line, ids);
    matched.insert(like.begin(), like.end());
    if (like.empty()) unmatched.push_back(line);
    if (has_exception && !names_an_exception(line)) continue;
    says_the_same =
        says_the_same || (!like.empty() && (has_exception || words_in_line(line).size() > 1));
    if (const auto words = state_->words_shared_with(line); words >= likeness.shared_words) {
      likeness.shared_words = words;
      likeness.headline = line;
    }
  }
  // The evidence may have lost frames, or have more around the client's.
  const auto& frames = state_->evidence.frames;
  likeness.is_the_same = says_the_same && !state_->contradicts(matched, unmatched) &&
                         (is_within(own.frames, frames) || is_within(frames, own.frames));
  likeness.shared = matched.size();
  likeness.has_the_same_line_numbers = true;
  for (const auto& frame : frames) {
    likeness.shared += is_within({frame}, own.frames) ? 1 : 0;
    likeness.has_the_same_line_numbers &= std::ranges::any_of(own.frames, [&](const auto& other) {
      return other.place() == frame.place() && other.line == frame.line;
    });
  }
  return likeness;
}

std::set<int> ErrorMatcher::statuses() const {
  std::set<int> found;
  for (const auto& line : state_->evidence.messages) {
    for (const auto token : tokens_of(line)) {
      const auto value = parse_integer(token).value_or(0);
      if (value >= 400 && value < 600 && is_a_code({line.data(), token.data()}, token, line))
        found.insert(static_cast<int>(value));
    }
  }
  return found;
}

}  // namespace misfire
