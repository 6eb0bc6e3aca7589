// The logs of httpx, httpcore and urllib3. httpcore logs each step of a request, with no path.
#include "harness/base/strings.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/import/readers.hpp"
#include "scenarios/import/signatures.hpp"
#include "scenarios/import/targets.hpp"

namespace misfire::importer {
namespace {

// The request that httpcore is working on.
struct Attempt {
  std::string_view method;
  bool connected = false;  // A connection was made for it.
  bool reused = false;
};

bool read_reply(std::string_view line, std::size_t number, Clues& clues) {
  static const Pattern httpx(R"(HTTP Request: (\w+) (\S+) \\?"HTTP/[\d.]+ ([1-5]\d\d)\b)");
  static const Pattern urllib3(R"(://\S+ \\?"([A-Z]+) (\S+) HTTP/[\d.]+\\?" ([1-5]\d\d)\b)");
  const auto by_httpx = httpx.find(line);
  const auto found = by_httpx ? by_httpx : urllib3.find(line);
  if (!found) return false;
  clues.push_back(reply_clue(by_httpx ? "httpx log" : "urllib3 log", number,
                             target_at((*found)[2], method_named((*found)[1])),
                             static_cast<int>(parse_integer((*found)[3]).value_or(0))));
  return true;
}

// Returns null if the error is no failure that misfire knows.
Clue* add_error(std::string_view error, std::string_view reader, std::size_t number, Clues& clues) {
  auto found = recognise(error);
  if (!found || found->clue.symptom == Symptom::none) return nullptr;
  found->clue.reader = reader;
  found->clue.place = number;
  return &clues.emplace_back(std::move(found->clue));
}

bool read_step(std::string_view line, std::size_t number, Attempt& attempt, Clues& clues) {
  static const Pattern step(R"((connect_(?:tcp|unix_socket)|(?:send_request|receive_response)_\w+))"
                            R"(\.(started|complete|failed)(?: request=<Request \[b'(\w+))?)");
  const auto found = step.take(line);
  if (!found) return false;
  const auto name = (*found)[1];
  const auto stage = (*found)[2];
  if (name.starts_with("connect")) attempt = {.method = {}, .connected = true};
  if (name == "send_request_headers" && stage == "started") {
    attempt = {.method = method_named((*found)[3]), .reused = !attempt.connected};
  }
  if (stage != "failed") return true;
  auto* clue = add_error(line, "httpcore log", number, clues);
  if (clue == nullptr) return false;
  clue->target.method = attempt.method;
  if (attempt.reused) clue->details |= sign::reused;
  if (name == "receive_response_body") clue->details |= sign::mid_reply;
  return true;
}

bool read_retry(std::string_view line, std::size_t number, Clues& clues) {
  static const Pattern retry(R"(after connection broken by '(.*?)(?:\)': (\S*)|$))");
  const auto found = retry.find(line);
  auto* clue = found ? add_error((*found)[1], "urllib3 log", number, clues) : nullptr;
  if (clue != nullptr) clue->target = target_at((*found)[2]);
  return clue != nullptr;
}

}  // namespace

void read_client_logs(Lines lines, Clues& clues) {
  Attempt attempt;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (read_reply(lines[i], i + 1, clues) || read_step(lines[i], i + 1, attempt, clues) ||
        read_retry(lines[i], i + 1, clues)) {
      lines[i] = {};
    }
  }
}

}  // namespace misfire::importer
