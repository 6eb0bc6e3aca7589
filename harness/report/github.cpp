#include <fmt/format.h>

#include "harness/base/strings.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/place.hpp"
#include "harness/report/terminal.hpp"

namespace misfire {
namespace {

std::string escape_message(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "%", "%25"), "\r", "%0D"), "\n", "%0A");
}

std::string escape_property(std::string_view text) {
  return replace_all(replace_all(escape_message(printable(text, 400)), ":", "%3A"), ",", "%2C");
}

// The runner cuts a message off at 4,096 characters. The advice and the Replay line come last, so
// lines go from the middle instead.
std::string fit_annotation(std::string_view text) {
  constexpr std::size_t longest = 4000;
  if (text.size() <= longest) return std::string(text);
  const auto tail_start = text.rfind('\n', text.size() - longest / 3);
  if (tail_start == std::string_view::npos || text.size() - tail_start > longest)
    return std::string(text);
  const auto tail = text.substr(tail_start);
  const auto head = text.substr(0, longest - tail.size());
  return fmt::format("{}  ... the rest is in the log{}", head.substr(0, head.rfind('\n') + 1),
                     tail);
}

std::string annotation(const SourcePlace& place, std::string_view title, std::string_view message) {
  return fmt::format("::error {}{}title={}::{}\n",
                     place.file.empty() ? "" : "file=" + escape_property(place.file) + ",",
                     place.line > 0 ? fmt::format("line={},", place.line) : "",
                     escape_property(fmt::format("misfire: {}", title)),
                     escape_message(fit_annotation(trim(message))));
}

}  // namespace

std::string github_annotations(const Outcome& outcome, std::span<const std::string> client) {
  std::string lines;
  for (const auto& cause : causes_of(outcome.findings)) {
    const auto& worst = cause.worst();
    if (counts_against(outcome, worst))
      lines +=
          annotation(place_of(worst, outcome, client), worst.violation.invariant, render(cause));
  }
  const auto place = place_of(outcome, client);
  for (const auto& unmet : outcome.unmet)
    lines += annotation(place, "not as expected", printable(unmet, 400));
  for (const auto& reason : outcome.inconclusive_reasons)
    lines += annotation(place, "inconclusive", printable(reason.text, 400));
  return lines;
}

// Markdown leaves what is inside <pre> alone.
std::string github_summary(const std::vector<Outcome>& outcomes) {
  // GitHub drops a summary of over a megabyte.
  constexpr std::size_t most_bytes = 500'000;
  std::string body;
  for (const auto& outcome : outcomes) {
    const auto text = escape_markup(render(outcome));
    if (body.size() + text.size() > most_bytes) {
      body += "The rest is in the log.\n";
      break;
    }
    body += text;
  }
  return fmt::format("### misfire\n\n<pre>\n{}</pre>\n\n", body);
}

}  // namespace misfire
