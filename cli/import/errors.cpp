// Tracebacks and lone error strings. A chain of causes is one failure, and gives one clue.
#include <algorithm>
#include <utility>

#include "cli/import/python_call.hpp"
#include "cli/import/readers.hpp"
#include "cli/import/scan.hpp"
#include "cli/import/signatures.hpp"
#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

// How many lines may part an error from its cause in Node, or a link from its traceback in Python.
constexpr std::size_t longest_stack = 40;
constexpr std::size_t longest_link = 3;
constexpr std::size_t longest_frame = 12;

bool has_any(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return contains(line, part); });
}

class ErrorReader {
 public:
  explicit ErrorReader(Clues& clues) : clues_(clues) {}

  void read(std::string_view line, std::size_t number) {
    const auto frame = std::exchange(frame_, {});
    if (has_any(line, {"During handling of the above", "The above exception was the direct"})) {
      link_ = number;
    } else if (contains(line, "Traceback (most recent call last)") && !contains(line, "\\n")) {
      if (link_ == 0 || number - link_ > longest_link) end_chain();
      in_traceback_ = true;
      last_frame_ = number;
    } else if (contains(line, "File \"") && contains(line, "\", line ")) {
      last_frame_ = number;
      read_frame(line);
    } else if (!frame.empty() && is_source(line, frame)) {
      // What a library calls is seldom the request that its caller made.
      if (has_any(frame, {"-packages/", "/lib/python"})) return;
      if (auto call = python_call(line); !call.path.empty()) chain_.call = std::move(call);
    } else if (!contains(line, "  raise ")) {
      read_message(line, number);
    }
  }

  void end_chain() {
    auto chain = std::exchange(chain_, {});
    in_traceback_ = false;
    if (!chain.best) return;
    auto& clue = clues_.emplace_back(std::move(chain.best->clue));
    clue.reader = "error text";
    clue.details |= chain.details;
    clue.target = std::move(chain.target);
    if (clue.target.path.empty() && !chain.call.path.empty()) {
      clue.target = chain.call;
      clue.guesses.emplace_back("the request, from a line of source code in the traceback");
    }
    if (clue.target.method.empty()) {
      clue.target.method = chain.call.method.empty() ? chain.method : chain.call.method;
    }
  }

 private:
  struct Chain {
    std::optional<Recognised> best;
    Details details = 0;
    Target target;  // From a message.
    Target call;    // From the source.
    std::string_view method;
    std::size_t last_error = 0;
  };

  // Source is indented under its frame, whatever a log has put in front of both.
  static bool is_source(std::string_view line, std::string_view frame) {
    const auto column = frame.find("File \"");
    return column < line.size() && line.substr(column).starts_with("  ");
  }

  void read_frame(std::string_view line) {
    frame_ = line;
    const auto function = trim(after(line, ", in "));
    if (has_any(line, {"/requests/", "/httpx/"}) && !method_named(function).empty()) {
      chain_.method = method_named(function);
    }
    if (function == "_receive_response_body" || function == "iter_raw" || function == "aiter_raw") {
      chain_.details |= sign::mid_reply;
    }
  }

  void read_message(std::string_view line, std::size_t number) {
    if (has_any(line, {"cause]:", "cause: ", "Caused by:", "code: '", "[errors]:"}) &&
        number - chain_.last_error <= longest_stack) {
      cause_ = number;
    }
    auto found = recognise(line);
    if (!found) return;
    const bool is_cause = cause_ > chain_.last_error && number - cause_ <= longest_link;
    const bool ends_traceback =
        (in_traceback_ || !chain_.best) && number - last_frame_ <= longest_frame;
    if (!ends_traceback && !is_cause) end_chain();
    in_traceback_ = false;
    chain_.last_error = number;
    chain_.details |= found->clue.details & (sign::reset | sign::persistent);
    if (auto target = find_target(line); !target.path.empty()) chain_.target = std::move(target);
    found->clue.place = number;
    if (!chain_.best || found->rank <= chain_.best->rank) chain_.best = std::move(found);
  }

  Clues& clues_;
  Chain chain_;
  std::string_view frame_;  // The line before, if it was a Python frame.
  bool in_traceback_ = false;
  std::size_t last_frame_ = 0;
  std::size_t link_ = 0;
  std::size_t cause_ = 0;
};

}  // namespace

void read_errors(Lines lines, Clues& clues) {
  ErrorReader reader(clues);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!lines[i].empty()) reader.read(lines[i], i + 1);
  }
  reader.end_chain();
}

}  // namespace misfire::importer
