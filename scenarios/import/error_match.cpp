#include "scenarios/import/error_match.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "harness/base/strings.hpp"
#include "harness/judge/words.hpp"
#include "scenarios/import/evidence.hpp"
#include "scenarios/import/frame_match.hpp"

namespace misfire {
namespace {

bool sounds_like_an_error(const std::string& line) {
  static const RE2 pattern(
      R"((?i)error|exception|fail|fatal|panic|cannot|could not|unable|refused|denied|timed out|invalid|(?-i:\bE[A-Z]{4,}\b))");
  return RE2::PartialMatch(line, pattern);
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

// The "curl" of "curl: (52) Empty reply". Empty if the line has no such form, or only gives advice.
std::string label_of(const std::string& message) {
  static const RE2 advice(R"((?i)^(?:hint|help|note|see|tip):|^[^:]*: https?://\S*$)");
  const auto colon = message.find(": ");
  return colon == std::string::npos || RE2::PartialMatch(message, advice)
             ? ""
             : message.substr(0, colon);
}

// Unlike "deploy failed", such a line says which error it was.
bool gives_a_reason(const std::string& message) {
  const auto label = label_of(message);
  return names_an_exception(message) ||
         (!label.empty() &&
          words_in_line(std::string_view(message).substr(label.size())).size() >= 3);
}

std::size_t percent_of_words_shared(std::string_view one, std::string_view other) {
  const auto own = words_in_line(one);
  const auto theirs = words_in_line(other);
  const std::size_t shared = std::ranges::count_if(
      own, [&](std::string_view word) { return std::ranges::count(theirs, word) > 0; });
  return 100 * shared / std::max({own.size(), theirs.size(), std::size_t{1}});
}

// Leaves out the words with which both begin and end.
std::string how_lines_differ(std::string_view saved, std::string_view own) {
  auto theirs = split(saved, ' ');
  auto ours = split(own, ' ');
  const auto shortest = [&] { return std::min(theirs.size(), ours.size()); };
  while (shortest() > 1 && theirs.back() == ours.back()) {
    theirs.pop_back();
    ours.pop_back();
  }
  while (shortest() > 1 && theirs.front() == ours.front()) {
    theirs.erase(theirs.begin());
    ours.erase(ours.begin());
  }
  return fmt::format(R"(it says "{}" where the saved error says "{}")", fmt::join(ours, " "),
                     fmt::join(theirs, " "));
}

// How the client's lines pair off with the evidence's.
struct Pairing {
  std::set<std::size_t> matched;       // Lines of the evidence.
  std::vector<std::string> unmatched;  // Messages of the client's.
  std::size_t unmatched_before = 0;    // How many of those come before its last that matched.
  bool shares_a_reason = false;
};

}  // namespace

struct ErrorMatcher::State {
  PrintedError evidence;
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
    for (std::size_t i = 0; i < evidence.lines.size(); ++i) {
      const auto& [whole, message] = evidence.lines[i];
      if (RE2::PartialMatch(whole, expression) ||
          (message != whole && RE2::PartialMatch(message, expression)))
        entry->second.insert(i);
    }
    return entry->second;
  }

  // What the evidence says that makes it another error. Empty if the rest is only prose.
  std::string contradiction(const Pairing& pairing) const {
    const auto& unmatched = pairing.unmatched;
    const auto earlier = std::span(unmatched).first(pairing.unmatched_before);
    for (std::size_t i = 0; i < evidence.lines.size(); ++i) {
      if (pairing.matched.contains(i)) continue;
      const auto& line = evidence.lines[i];
      const auto& message = line.message;
      const auto same_label = std::ranges::find_if(unmatched, [&](const std::string& own) {
        const auto label = label_of(own);
        return !label.empty() && contains(' ' + line.whole, concat({" ", label, ": "}));
      });
      if (same_label != unmatched.end()) return how_lines_differ(message, *same_label);
      // Two errors can end in the same words, after each has given its own cause.
      const bool gives_another_cause =
          i < *pairing.matched.rbegin() && !earlier.empty() &&
          (gives_a_reason(message) || std::ranges::any_of(earlier, gives_a_reason));
      const bool is_prose = unmatched.empty() || !sounds_like_an_error(line.whole) ||
                            (pairing.shares_a_reason && !gives_another_cause);
      if (!is_prose || names_an_exception(line.whole))
        return fmt::format(R"(the saved error also says "{}")", message);
    }
    return "";
  }

  // Makes `own` the headline, if no earlier line was nearer to one of the evidence's.
  void consider_as_headline(const std::string& own, Likeness& likeness) const {
    if (likeness.headline.empty()) likeness.headline = own;
    for (const auto& line : evidence.lines) {
      const auto words = percent_of_words_shared(own, line.message);
      if (words < likeness.shared_words) continue;
      likeness.shared_words = words;
      likeness.headline = own;
      if (words > 0) likeness.difference = how_lines_differ(line.message, own);
    }
  }
};

ErrorMatcher::ErrorMatcher(std::string_view evidence, std::string_view baseline)
    : state_(std::make_unique<State>(State{read_printed_error(evidence), {}, {}})) {
  for (const auto& line : read_printed_error(importer::plain_text(baseline)).lines)
    state_->baseline.insert(pattern_for(line.message, {}));
}

ErrorMatcher::~ErrorMatcher() = default;

Likeness ErrorMatcher::compare(std::string_view output, const std::vector<std::string>& ids) {
  auto own = read_printed_error(importer::plain_text(output));
  std::erase_if(own.lines, [&](const PrintedLine& line) {
    return state_->baseline.contains(pattern_for(line.message, {}));
  });
  const bool has_exception =
      std::ranges::any_of(own.lines, names_an_exception, &PrintedLine::message);
  Likeness likeness{.difference = "the saved error has none of its words"};
  Pairing pairing;
  std::set<std::size_t> with_the_same_logger;
  for (const auto& [whole, message] : own.lines) {
    const auto& like = state_->lines_like(message, ids);
    const auto& exactly_like = state_->lines_like(whole, ids);
    pairing.matched.insert(like.begin(), like.end());
    with_the_same_logger.insert(exactly_like.begin(), exactly_like.end());
    if (like.empty()) {
      pairing.unmatched.push_back(message);
    } else {
      pairing.unmatched_before = pairing.unmatched.size();
      pairing.shares_a_reason |= gives_a_reason(message);
    }
    if (has_exception && !names_an_exception(message)) continue;
    likeness.has_the_same_message |=
        !like.empty() && (has_exception || words_in_line(whole).size() > 1);
    state_->consider_as_headline(message, likeness);
  }
  const auto& frames = state_->evidence.frames;
  likeness.shared =
      pairing.matched.size() + with_the_same_logger.size() + frames_shared(frames, own.frames);
  likeness.has_the_same_line_numbers = have_the_same_line_numbers(frames, own.frames);
  if (!likeness.has_the_same_message) return likeness;
  likeness.difference = state_->contradiction(pairing);
  if (!likeness.difference.empty()) return likeness;
  likeness.is_the_same = are_in_the_same_code(frames, own.frames);
  likeness.difference = how_frames_differ(frames, own.frames);
  return likeness;
}

std::size_t ErrorMatcher::closeness_of(const Stack& request) const {
  const auto& saved = state_->evidence.frames;
  const auto own = as_printed(request);
  const auto shared = frames_shared(saved, own);
  return 2 * shared + (shared > 0 && have_the_same_line_numbers(saved, own) ? 1 : 0);
}

std::set<int> ErrorMatcher::statuses() const {
  std::set<int> found;
  for (const auto& [line, message] : state_->evidence.lines) {
    for (const auto token : tokens_of(line)) {
      const auto value = parse_integer(token).value_or(0);
      if (value >= 400 && value < 600 && is_a_code({line.data(), token.data()}, token, line))
        found.insert(static_cast<int>(value));
    }
  }
  return found;
}

}  // namespace misfire
