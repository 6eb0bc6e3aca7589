// grep, egrep and fgrep.
#include <algorithm>
#include <cstring>
#include <deque>

#include "fakes/guest/utilities/input.hpp"
#include "fakes/guest/utilities/paths.hpp"
#include "fakes/guest/utilities/pattern.hpp"

namespace misfire::guest::utilities {
namespace {

struct Span {
  std::size_t begin;
  std::size_t end;
};

class LineMatcher {
 public:
  LineMatcher(Call& call, const Words& sources)
      : process_(call.process), fold_(call.has("i")), words_(call.has("w")), whole_(call.has("x")) {
    const bool extended = call.has("E") || call.name == "egrep";
    for (const auto& source : sources) {
      if (call.has("F") || call.name == "fgrep" ||
          source.find_first_of(extended ? "\\.[*^$+?(){|" : "\\.[*^$") == std::string::npos) {
        literals_.push_back(fold_ ? lowercase(source) : source);
      } else {
        patterns_.emplace_back(call, source,
                               (extended ? REG_EXTENDED : 0) | (fold_ ? REG_ICASE : 0));
      }
    }
  }

  // What to search in place of `line`.
  const std::string& prepare(const std::string& line) {
    return fold_ ? folded_ = lowercase(line) : line;
  }

  bool matches(const std::string& line) const {
    if (words_ || whole_ || !literals_.empty()) return find(line, 0).has_value();
    return std::ranges::any_of(patterns_, [&](const auto& each) { return each.matches(line); });
  }

  // The leftmost match, and of those the longest.
  std::optional<Span> find(const std::string& line, std::size_t from) const {
    std::optional<Span> best;
    const auto consider = [&](const auto& search) {
      auto span = search(from);
      while (span && !fits(line, *span)) {
        span = !whole_ && span->begin < line.size() ? search(span->begin + 1) : std::nullopt;
      }
      if (span &&
          (!best || std::pair(span->begin, best->end) < std::pair(best->begin, span->end))) {
        best = span;
      }
    };
    for (const auto& literal : literals_) {
      consider([&](std::size_t start) {
        // Unlike `find`, this never takes the product of the two lengths.
        const auto* found = static_cast<const char*>(
            memmem(&line[start], line.size() - start, literal.data(), literal.size()));
        const std::size_t at = found == nullptr ? line.size() : found - line.data();
        process_.count_work(1 + (at - start + (found == nullptr ? 0 : literal.size())) / 8);
        return found == nullptr ? std::nullopt : std::optional(Span{at, at + literal.size()});
      });
    }
    for (const auto& pattern : patterns_) {
      consider([&](std::size_t start) {
        auto match = pattern.find(line, start);
        // A shorter match at the same place may be a whole word.
        for (auto shorter = match; words_ && shorter && shorter->begin() == match->begin();
             shorter = pattern.find(line, match->begin(), match->end() - 1)) {
          match = shorter;
          if (match->end() == match->begin() || fits(line, {match->begin(), match->end()})) break;
        }
        return match ? std::optional(Span{match->begin(), match->end()}) : std::nullopt;
      });
    }
    return best;
  }

 private:
  bool fits(const std::string& line, Span span) const {
    if (whole_) return span.begin == 0 && span.end == line.size();
    const auto in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
    return !words_ ||
           ((span.begin == 0 || !in_word(line[span.begin - 1])) && !in_word(line[span.end]));
  }

  Process& process_;
  bool fold_, words_, whole_;
  Words literals_;
  std::vector<Pattern> patterns_;
  std::string folded_;
};

class Grep {
 public:
  Grep(Call& call, const Words& sources)
      : call_(call),
        matcher_(call, sources),
        invert_(call.has("v")),
        numbers_(call.has("n")),
        only_matching_(call.has("o")),
        recursive_(call.has("r") || call.has("R")),
        summary_(call.has("q") ? "q" : call.last_of({"l", "L"})),
        most_(number("m", SIZE_MAX)),
        before_(number("B", number("C", number("#", 0)))),
        after_(number("A", number("C", number("#", 0)))),
        has_context_(!call.last_of({"A", "B", "C", "#"}).empty()) {
    if (summary_.empty() && call.has("c")) summary_ = "c";
  }

  Task<> run() {
    const auto paths = recursive_ && call_.operands.empty() ? Words{""} : call_.inputs();
    for (const auto& path : paths) co_await search(path, false);
    if (call_.status == 0 && !found_) call_.status = 1;
  }

 private:
  std::size_t number(std::string_view option, std::size_t otherwise) {
    const auto given = call_.value(option);
    if (!given) return otherwise;
    if (const auto value = parse_integer(*given)) return *value;
    if (option == "m") call_.fail("invalid max count");
    call_.fail("{}: invalid context length argument", *given);
  }

  bool named_by(std::string_view option, const std::string& path) const {
    return std::ranges::any_of(call_.values(option), [&](const auto& glob) {
      return matches_glob(call_.process, glob, base_name(path)) ||
             matches_glob(call_.process, glob, path);
    });
  }

  // An empty path is the working folder.
  Task<> search(const std::string& path, bool inside) {
    const auto place = path.empty() && recursive_ ? "." : path;
    if (inside && !call_.has("R") && call_.files.read_link(path)) co_return;
    if (recursive_ && is_folder(call_.files, place)) {
      if (!path.empty() && named_by("exclude-dir", path)) co_return;
      const auto names = names_in(call_, place, "");
      for (const auto& name : names) {
        const auto inner = join_path(path, name);
        co_await search(inner, true);
      }
      co_return;
    }
    if (inside && call_.files.status(path)->type != FileType::regular) co_return;
    if (path != "-" &&
        (named_by("exclude", path) || (call_.has("include") && !named_by("include", path)))) {
      co_return;
    }
    const auto* wording = call_.has("s") ? "" : "{1}";
    Input input(call_, path, {wording, wording});
    if (!input.is_open()) co_return;
    const auto choice = call_.last_of({"h", "H"});
    titled_ = choice.empty() ? inside || call_.operands.size() > 1 : choice == "H";
    name_ = path == "-" ? "(standard input)" : path;
    const auto count = co_await search_lines(input);
    found_ = found_ || count > 0;
    if (summary_ == "q" && count > 0) call_.stop(0);
    if (summary_ == "c") call_.print_line((titled_ ? name_ + ':' : "") + std::to_string(count));
    if (summary_ == (count > 0 ? "l" : "L")) call_.print_line(name_, call_.has("Z") ? '\0' : '\n');
  }

  // Returns how many lines it selected.
  Task<std::size_t> search_lines(Input& input) {
    const bool text_only = call_.has("a");
    const bool skips_binary = call_.has("I");
    std::deque<std::string> earlier;
    std::size_t earlier_size = 0;
    std::size_t count = 0;
    std::size_t owed = 0;  // Lines of context after a match.
    std::string line;
    last_printed_.reset();
    for (std::size_t at = 1; count < most_ || owed > 0; ++at) {
      const bool more = co_await input.line(line);
      const bool binary = !text_only && input.had_zero_byte();
      if (!more || (binary && skips_binary)) break;
      if (count == most_ || matcher_.matches(matcher_.prepare(line)) == invert_) {
        if (owed > 0) {
          --owed;
          print(line, at, '-');
        } else if (before_ > 0) {
          call_.hold(earlier_size += sizeof(std::string) + earlier.emplace_back(line).size());
          if (earlier.size() <= before_) continue;
          earlier_size -= sizeof(std::string) + earlier.front().size();
          earlier.pop_front();
        }
        continue;
      }
      ++count;
      if (summary_ == "c") continue;
      if (binary && summary_.empty()) call_.warn("{}: binary file matches", name_);
      if (binary || !summary_.empty()) break;
      for (; !earlier.empty(); earlier.pop_front())
        print(earlier.front(), at - earlier.size(), '-');
      earlier_size = 0;
      print(line, at, ':');
      owed = after_;
    }
    co_return count;
  }

  void print(const std::string& line, std::size_t at, char mark) {
    if (has_context_ && std::exchange(printed_, true) && last_printed_ != at - 1)
      call_.print("--\n");
    last_printed_ = at;
    const auto emit = [&](std::string_view text) {
      if (titled_) call_.print_line(name_, call_.has("Z") ? '\0' : mark);
      if (numbers_) call_.print_line(std::to_string(at), mark);
      call_.print_line(text);
    };
    if (!only_matching_) return emit(line);
    const auto& subject = matcher_.prepare(line);
    for (std::size_t from = 0; from < line.size();) {
      const auto span = matcher_.find(subject, from);
      if (!span) break;
      if (span->end > span->begin)
        emit(std::string_view(line).substr(span->begin, span->end - span->begin));
      from = std::max(span->end, span->begin + 1);
    }
  }

  Call& call_;
  LineMatcher matcher_;
  bool invert_, numbers_, only_matching_, recursive_;
  std::string summary_;  // The option that prints something else than lines.
  std::size_t most_, before_, after_;
  bool has_context_;
  bool found_ = false;
  bool printed_ = false;
  // The state of the file that is being searched.
  std::string name_;
  bool titled_ = false;
  std::optional<std::size_t> last_printed_;
};

Task<> run_grep(Call& call) {
  call.parse(
      "E|extended-regexp F|fixed-strings G|basic-regexp e|regexp= f|file= i|ignore-case "
      "v|invert-match w|word-regexp x|line-regexp c|count l|files-with-matches "
      "L|files-without-match m|max-count= o|only-matching q|quiet|silent s|no-messages "
      "H|with-filename h|no-filename n|line-number Z|null A|after-context= B|before-context= "
      "C|context= # a|text I r|recursive R|dereference-recursive include= exclude= exclude-dir= "
      "line-buffered color|colour=?");
  if (call.value("color") == "always") call.not_modelled("colours");
  std::string text;
  for (const auto& pattern : call.values("e")) text += pattern + '\n';
  const auto lists = call.values("f");
  for (const auto& list : lists) {
    Input input(call, list, {"{1}", "{1}"});
    const auto bytes = co_await input.all();
    if (input.failed()) co_return;
    text += bytes.empty() || bytes.ends_with('\n') ? bytes : bytes + '\n';
    call.check_size(text.size());
  }
  if (!call.has("e") && lists.empty()) {
    if (call.operands.empty()) {
      call.print_error(
          "Usage: grep [OPTION]... PATTERNS [FILE]...\nTry 'grep --help' for more information.\n");
      call.stop(2);
    }
    text = call.operands.front() + '\n';
    call.operands.erase(call.operands.begin());
  }
  call.hold(3 * text.size() + std::ranges::count(text, '\n') * 4 * sizeof(std::string));
  const auto sources = split(text, '\n');
  Grep grep(call, Words(sources.begin(), sources.end()));
  co_await grep.run();
}

}  // namespace

Models grep_models() {
  return {{"grep", run_grep, 2}, {"egrep", run_grep, 2}, {"fgrep", run_grep, 2}};
}

}  // namespace misfire::guest::utilities
