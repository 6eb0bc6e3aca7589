// Stack traces and lone error strings. A chain of causes is one failure, and gives one clue.
#include <utility>

#include "harness/base/strings.hpp"
#include "scenarios/import/frames.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/import/readers.hpp"
#include "scenarios/import/signatures.hpp"
#include "scenarios/import/targets.hpp"

namespace misfire::importer {
namespace {

// How many lines may part an error from its cause, a link from what it links to, and a frame from
// its error.
constexpr std::size_t longest_stack = 40;
constexpr std::size_t longest_link = 3;
constexpr std::size_t longest_frame = 12;
constexpr std::size_t most_errors = 10'000;

// A server's error may quote a request of its own, which is not the client's.
Target target_of(std::string_view line) {
  static const Pattern quoted(
      R"(^(.*?(?:from daemon|from server|[ (:']50\d\b).*?)\b(?:Get|Head|Post|Put) \W*https?:)");
  const auto found = quoted.find(line);
  return find_target(found ? (*found)[1] : line);
}

class ErrorReader {
 public:
  // A clue is dropped if it has any of the signs in `doubtful`.
  ErrorReader(Clues& clues, Details doubtful) : clues_(clues), doubtful_(doubtful) {}

  void read(std::string_view line, std::size_t place) {
    static const Pattern link("During handling of the above|The above exception was the direct");
    static const Pattern code(
        R"(  raise |^[\s>]*(?:raise|throw|except|catch|if|elif|def|class|import|return|assert) )");
    ++now_;
    const auto above = std::exchange(python_frame_, {});
    if (link.in(line)) {
      link_ = now_;
    } else if (contains(line, "Traceback (most recent call last)") && !contains(line, "\\n")) {
      if (link_ == 0 || now_ - link_ > longest_link) end_chain();
      in_traceback_ = true;
      last_frame_ = now_;
      stack_.call = {};
    } else if (is_source(line, above)) {
      read_source(line, above);
    } else if (const auto frame = frame_in(line)) {
      read_frame(*frame, line);
    } else if (!code.in(line)) {
      read_message(line, place);
    }
  }

  void end_chain() {
    auto chain = std::exchange(chain_, {});
    stack_ = {};
    in_traceback_ = false;
    if (!chain.best || chain.best->clue.symptom == Symptom::none) return;
    auto& clue = clues_.emplace_back(std::move(chain.best->clue));
    clue.reader = error_reader;
    clue.details |= chain.details | chain.stack.details;
    if (clue.symptom != Symptom::closed && clue.symptom != Symptom::timed_out) {
      clue.details &= ~(sign::mid_reply | sign::reset);
    }
    clue.call = std::move(chain.stack.call.operation);
    clue.target = std::move(chain.target);
    if (clue.target.path.empty() && clue.call.empty() && !chain.stack.target.path.empty()) {
      clue.target.path = chain.stack.target.path;
      clue.target.websocket = chain.stack.target.websocket;
      clue.guesses.emplace_back("the request, from a line of source code in the traceback");
    }
    if (clue.target.method.empty()) clue.target.method = chain.stack.target.method;
  }

 private:
  // What frames and their source show.
  struct Stack {
    Call call;
    Target target;
    Details details = 0;
  };

  struct Chain {
    std::optional<Recognised> best;
    Details details = 0;
    Target target;  // From a message.
    Stack stack;
    std::size_t last_line = 0;
  };

  // Source is indented under its frame, whatever a log has put in front of both.
  static bool is_source(std::string_view line, std::string_view frame) {
    const auto column = frame.find("File \"");
    return column < line.size() && line.substr(column).starts_with("  ") &&
           !contains(line, "File \"");
  }

  void read_frame(const Frame& frame, std::string_view line) {
    const bool under_error =
        !frame.python && chain_.best && now_ - chain_.last_line <= longest_link;
    if (under_error) {
      chain_.last_line = now_;
    } else {
      if (!in_traceback_ && now_ - last_frame_ > longest_frame) stack_ = {};
      last_frame_ = now_;
    }
    auto& stack = under_error ? chain_.stack : stack_;
    if (frame.python) python_frame_ = line;
    stack.call.consider(frame.function, line);
    // A stream is read after the function that opened it has returned.
    stack.call.consider(std::exchange(called_, {}), line);
    stack.details |= progress_in(line);
    const auto method = method_named(frame.function);
    if (!method.empty() && stack.target.path.empty() &&
        (contains(line, "/requests/") || contains(line, "/httpx/"))) {
      stack.target.method = method;
    }
  }

  void read_source(std::string_view line, std::string_view frame) {
    static const Pattern call(R"(\.(\w+)\()");
    called_ = call.find(line).value_or(Groups{})[1];
    // What a library calls is seldom the request that its caller made.
    if (contains(frame, "-packages/") || contains(frame, "/lib/python")) return;
    if (auto target = python_call(line); !target.path.empty()) stack_.target = std::move(target);
  }

  void read_message(std::string_view line, std::size_t place) {
    // A cause, a numbered one of Rust's, or a field of an error that was printed whole.
    static const Pattern part(
        R"((?i)cause\]?: |Caused by|Suppressed: |code: '|\[errors\]:|Reason: |)"
        R"(HTTP response \w+:|^\s+(?:\d+|[\w'\[\]()-]+): |^(?:Body|Message): )");
    static const Pattern address(R"(^\s+(?:url|path): )");
    static const Pattern retry(R"((?i)\b(?:retry|retrying|attempt|try(?:ing)? again)\b)");
    static const Pattern number(R"([[:xdigit:]]*\d[[:xdigit:]]*)");
    if (chain_.best && now_ - std::max(chain_.last_line, last_frame_) <= longest_stack &&
        part.in(line)) {
      cause_ = chain_.last_line = now_;
      if (chain_.target.path.empty() && address.in(line)) chain_.target = find_target(line);
    }
    if (retry.in(line)) ++retries_;
    auto found = recognise(line);
    if (!found || found->clue.has(doubtful_)) return;
    if (chain_.best && chain_.best->clue.has(sign::outer) && !found->clue.has(sign::outer) &&
        now_ - chain_.last_line == 1) {
      cause_ = now_;
    }
    const bool is_cause = cause_ > last_error_ && now_ - cause_ <= longest_link;
    const bool has_stack = last_frame_ > last_error_ && now_ - last_frame_ <= longest_frame;
    auto stack = has_stack || in_traceback_ ? std::exchange(stack_, {}) : Stack{};
    if (!(has_stack && in_traceback_) && !is_cause) end_chain();
    in_traceback_ = false;
    last_error_ = chain_.last_line = now_;
    chain_.details |= found->shared | stack.details;
    if (!stack.call.operation.empty()) chain_.stack.call = std::move(stack.call);
    if (!stack.target.method.empty()) chain_.stack.target = std::move(stack.target);
    if (auto target = target_of(line); !target.path.empty()) chain_.target = std::move(target);
    if (chain_.best && found->rank > chain_.best->rank) return;
    std::string form(line);
    RE2::GlobalReplace(&form, number, "");
    found->clue.place = place;
    found->clue.form = std::hash<std::string>()(form);
    found->clue.wording = std::hash<std::string_view>()(line) + retries_;
    chain_.best = std::move(found);
  }

  Clues& clues_;
  Details doubtful_;
  Chain chain_;
  Stack stack_;               // Since the last error.
  std::string python_frame_;  // The line before, if it was one.
  std::string called_;        // By the last line of source.
  bool in_traceback_ = false;
  std::size_t retries_ = 0;
  // Lines as they were read, with those of an embedded stack counted apart.
  std::size_t now_ = 0;
  std::size_t last_error_ = 0;
  std::size_t last_frame_ = 0;
  std::size_t link_ = 0;
  std::size_t cause_ = 0;
};

// Errors that files, pipes and locks give too count only where a network is in sight.
Details doubtful_signs(Lines lines) {
  static const Pattern network(
      R"((?i)http|socket|\btcp\b|urllib|request|fetch|axios|undici|grpc|rpc error|hyper::|reqwest|)"
      R"(docker|kube|the server|\bapi|e2b\b|\bmodal\b|daytona|blaxel|sandbox)");
  static const Pattern local(
      R"((?i)print|std(?:in|out|err)|subprocess|child_process|console|write error)");
  const auto mentions = [&](const Pattern& words) {
    return std::ranges::any_of(lines, [&](auto line) { return words.in(line); });
  };
  if (mentions(network)) return 0;
  return sign::vague | (mentions(local) ? sign::piped : 0);
}

}  // namespace

void read_errors(Lines lines, Clues& clues) {
  // A structured log holds a whole stack in one string.
  static const Pattern embedded(R"(\\n(?:\\t| )+(?:File|at) )");
  ErrorReader reader(clues, doubtful_signs(lines));
  const auto limit = clues.size() + most_errors;
  for (std::size_t i = 0; i < lines.size() && clues.size() < limit; ++i) {
    if (!embedded.in(lines[i])) {
      reader.read(lines[i], i + 1);
      continue;
    }
    const auto text =
        replace_all(replace_all(replace_all(lines[i], "\\n", "\n"), "\\t", " "), "\\\"", "\"");
    for (const auto line : split(text, '\n')) reader.read(line, i + 1);
  }
  reader.end_chain();
}

}  // namespace misfire::importer
