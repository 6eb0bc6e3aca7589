// httpx logs each reply with its URL. httpcore logs each step of a request, with only the method.
#include "cli/import/readers.hpp"
#include "cli/import/scan.hpp"
#include "cli/import/signatures.hpp"
#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

// The request that httpcore is working on.
struct Attempt {
  std::string_view method;
  bool connected = false;  // A connection was made for it.
  bool reused = false;
};

bool read_reply(std::string_view line, std::size_t number, Clues& clues) {
  const auto request = after(line, "HTTP Request: ");
  const auto version = after(request, "\"HTTP/");
  const auto status = status_between(version.substr(0, 8), " ", "");
  if (!status) return false;
  clues.push_back(reply_clue("httpx log", number, find_target(request), *status));
  return true;
}

bool read_step(std::string_view line, std::size_t number, Attempt& attempt, Clues& clues) {
  const bool connecting = contains(line, "connect_tcp.") || contains(line, "connect_unix_socket.");
  if (!connecting && !contains(line, "send_request_") && !contains(line, "receive_response_")) {
    return false;
  }
  if (connecting) attempt = {.method = {}, .connected = true};
  if (contains(line, "send_request_headers.started")) {
    const auto method = after(line, "[b'");
    attempt = {.method = method_named(method.substr(0, method.find('\''))),
               .reused = !attempt.connected};
  }
  const auto exception = after(line, ".failed exception=");
  auto found = recognise(exception);
  if (!found) return contains(line, ".started") || contains(line, ".complete");
  auto& clue = clues.emplace_back(std::move(found->clue));
  clue.reader = "httpcore log";
  clue.place = number;
  clue.target.method = attempt.method;
  if (attempt.reused) clue.details |= sign::reused;
  if (contains(line, "receive_response_body.")) clue.details |= sign::mid_reply;
  return true;
}

}  // namespace

void read_httpx_log(Lines lines, Clues& clues) {
  Attempt attempt;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (read_reply(lines[i], i + 1, clues) || read_step(lines[i], i + 1, attempt, clues)) {
      lines[i] = {};
    }
  }
}

}  // namespace misfire::importer
