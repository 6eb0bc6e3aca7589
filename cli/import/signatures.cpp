#include "cli/import/signatures.hpp"

#include <array>

#include "cli/import/scan.hpp"
#include "harness/base/strings.hpp"
#include "harness/codec/http.hpp"

namespace misfire::importer {
namespace {

struct Signature {
  // "#" stands for an error status, and a final "@" for its reason phrase. After a first "=", the
  // text must be the whole line.
  std::string_view text;
  Symptom symptom;
  Details details = 0;
  std::string_view operation{};
  std::string_view guess{};
};

constexpr std::string_view fin_or_reset =
    "that the connection closed with a FIN; this client words a reset in the same way";
constexpr std::string_view no_cause =
    "that the connection closed; the error's cause, which would say, is not in the evidence";
constexpr std::string_view short_json = "that the JSON was bad because the reply broke off";
constexpr std::string_view connect_timeout =
    "a refusal stands in for the connect timeout; either way, nothing was sent";

using enum Symptom;
using namespace sign;

// Those that say most come first.
constexpr auto signatures = std::to_array<Signature>({
    // Docker's clients
    {"No such exec instance", forgotten_exec, 0, "docker.exec_inspect"},
    {"is already in use by container", name_taken, 0, "docker.create"},
    {"Cannot connect to the Docker daemon", refused, 0, "docker.ping"},
    {"failed to connect to the docker API", refused, 0, "docker.ping"},
    {"error waiting for container: unexpected EOF", closed, mid_reply, "docker.wait"},
    {"unable to upgrade to tcp, received #", status, 0, "docker.exec_start"},
    {"=unexpected EOF", closed, 0, "docker.exec_start"},
    {"Error response from daemon: @", status},
    {"request returned #", status},
    {"request returned @", status},
    // WebSockets
    {"server rejected WebSocket connection: HTTP #", status, websocket},
    {"Handshake status #", status, websocket},
    {"Unexpected server response: #", status, websocket},
    {"keepalive ping timeout", timed_out, websocket | mid_reply},
    {"no close frame received or sent", closed, websocket | mid_reply},
    {"Connection to remote host was lost", closed, websocket | mid_reply},
    // Error statuses
    {"too many # error responses", status, persistent},
    {"Server error '#", status},
    {"Client error '#", status},
    {"# Server Error", status},
    {"# Client Error", status},
    {"HTTP Error #", status},
    {"ClientResponseError: #", status},
    {"failed with status code #", status},
    {"The requested URL returned error: #", status},
    // A reply that broke off
    {"incomplete chunked read", closed, mid_reply | chunked},
    {"without sending complete message body", closed, mid_reply},
    {"Response ended prematurely", closed, mid_reply | chunked},
    {"InvalidChunkLength(", closed, mid_reply | chunked},
    {"IncompleteRead(", closed, mid_reply},
    {"ChunkedEncodingError", closed, mid_reply},
    {"Response payload is not completed", closed, mid_reply},
    {"TypeError: terminated", closed, mid_reply},
    {"Error: aborted", closed, mid_reply, {}, fin_or_reset},
    {"error reading a body from connection", closed, mid_reply},
    {"unexpected EOF while looking", none},  // A shell's syntax error, and Python's.
    {"unexpected EOF while parsing", none},
    {"unexpected EOF", closed, mid_reply},
    {"curl: (18)", closed, mid_reply},
    {"ERR_INCOMPLETE_CHUNKED_ENCODING", closed, mid_reply | chunked},
    {"ERR_CONTENT_LENGTH_MISMATCH", closed, mid_reply},
    // No connection
    {"Connection refused", refused},
    {"connection refused", refused},
    {"ConnectionRefused", refused},
    {"ECONNREFUSED", refused},
    {"ERR_CONNECTION_REFUSED", refused},
    {"All connection attempts failed", refused},
    {"kind: Connect", refused},
    {"curl: (7)", refused},
    {"Connect call failed", refused},
    {"ERR_ADDRESS_UNREACHABLE", refused},
    {"ERR_INTERNET_DISCONNECTED", refused},
    {"ERR_NAME_NOT_RESOLVED", refused},
    {"ConnectTimeout", refused, 0, {}, connect_timeout},
    {"Connection timeout to host", refused, 0, {}, connect_timeout},
    {"ERR_CONNECTION_TIMED_OUT", refused, 0, {}, connect_timeout},
    // Silence
    {"Read timed out. (read timeout", timed_out},
    {"Read timed out.", timed_out, mid_reply},
    {"ReadTimeout", timed_out},
    {"Client.Timeout exceeded while awaiting headers", timed_out},
    {"Client.Timeout or context cancellation while reading body", timed_out, mid_reply},
    {"\": context deadline exceeded", timed_out},
    {"HeadersTimeoutError", timed_out},
    {"BodyTimeoutError", timed_out, mid_reply},
    {"aborted due to timeout", timed_out},
    {"Timeout on reading data from socket", timed_out},
    {"curl: (28)", timed_out},
    {"ERR_TIMED_OUT", timed_out},
    // No reply
    {"Server disconnected without sending a response", closed},
    {"ServerDisconnectedError", closed},
    {"Remote end closed connection without response", closed},
    {"socket hang up", closed, 0, {}, fin_or_reset},
    {"other side closed", closed},
    {"UND_ERR_SOCKET", closed},
    {"\": EOF", closed},
    {"IncompleteMessage", closed},
    {"connection closed before message completed", closed},
    {"curl: (52)", closed},
    {"ERR_EMPTY_RESPONSE", closed},
    {"ERR_CONNECTION_CLOSED", closed},
    {"ERR_CONNECTION_ABORTED", closed},
    {"ERR_NETWORK_CHANGED", closed},
    {"Connection reset by peer", closed, reset},
    {"connection reset by peer", closed, reset},
    {"read ECONNRESET", closed, reset},
    {"ERR_CONNECTION_RESET", closed, reset},
    // Errors with no message, or with their cause left out
    {"httpx.ReadError", closed, reset},
    {"httpcore.ReadError", closed, reset},
    {"ReadError(", closed, reset},
    {"fetch failed", closed, 0, {}, no_cause},
    {"JSONDecodeError: Unterminated string", closed, mid_reply, {}, short_json},
    {"JSONDecodeError: Expecting", closed, mid_reply, {}, short_json},
    {"Unterminated string in JSON", closed, mid_reply, {}, short_json},
    {"Unexpected end of JSON input", closed, mid_reply, {}, short_json},
});

// 0 if the signature has no status.
std::optional<int> match(std::string_view text, std::string_view line) {
  if (text.starts_with('=')) return trim(line) == text.substr(1) ? std::optional(0) : std::nullopt;
  if (text.ends_with('@')) {
    const auto rest = after(line, text.substr(0, text.size() - 1));
    if (rest.empty()) return std::nullopt;
    for (const int status : {429, 500, 502, 503, 504}) {
      if (rest.starts_with(reason_phrase(status))) return status;
    }
    return std::nullopt;
  }
  const auto hole = text.find('#');
  if (hole == std::string_view::npos) return contains(line, text) ? std::optional(0) : std::nullopt;
  const auto status = status_between(line, text.substr(0, hole), text.substr(hole + 1));
  return status >= 400 ? status : std::nullopt;
}

void read_sizes(std::string_view line, Clue& clue) {
  if (const auto httpx = after(line, "(received "); !httpx.empty()) {
    clue.received = leading_number(httpx);
    clue.length = leading_number(after(httpx, " bytes, expected "));
  } else if (const auto python = after(line, "IncompleteRead("); !python.empty()) {
    constexpr std::int64_t absurd = std::int64_t{1} << 60;
    const auto received = leading_number(python).value_or(absurd);
    const auto missing = leading_number(after(python, " bytes read, ")).value_or(absurd);
    if (received >= absurd || missing >= absurd) return;
    clue.received = received;
    clue.length = received + missing;
  }
}

}  // namespace

std::optional<Recognised> recognise(std::string_view line) {
  if (line.empty()) return std::nullopt;
  const auto& table = signatures;
  for (std::size_t rank = 0; rank < table.size(); ++rank) {
    const auto& signature = table[rank];
    const auto status = match(signature.text, line);
    if (!status) continue;
    if (signature.symptom == Symptom::none) break;
    Clue clue{.symptom = signature.symptom,
              .details = signature.details,
              .operation = signature.operation,
              .status = *status};
    if (!signature.guess.empty()) clue.guesses.push_back(signature.guess);
    if (contains(line, "reset by peer")) clue.details |= sign::reset;
    if (contains(line, "Max retries exceeded")) clue.details |= sign::persistent;
    if (clue.has(sign::mid_reply)) read_sizes(line, clue);
    return Recognised{rank, std::move(clue)};
  }
  return std::nullopt;
}

}  // namespace misfire::importer
