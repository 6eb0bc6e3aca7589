#include "scenarios/import/signatures.hpp"

#include "harness/base/strings.hpp"
#include "scenarios/import/pattern.hpp"

namespace misfire::importer {
namespace {

struct Signature {
  std::string_view pattern;  // Case is ignored. Its one group, if it has one, is the status.
  Symptom symptom;
  Details details = 0;
  std::string_view operation{};
  std::string_view guess{};
  int status = 0;
};

constexpr std::string_view fin_or_reset =
    "that the connection closed with a FIN; this client words a reset in the same way";
constexpr std::string_view no_cause =
    "that the connection closed; the error's cause, which would say, is not in the evidence";
constexpr std::string_view short_json = "that the JSON was bad because the reply broke off";
constexpr std::string_view connect_timeout =
    "a refusal stands in for the connect timeout; either way, nothing was sent";
constexpr std::string_view relayed =
    "the status; the server passed on an error from a connection of its own";
constexpr std::string_view grpc = "that a 503 stands for gRPC's UNAVAILABLE";

using enum Symptom;
using namespace sign;

constexpr Signature means(int code, std::string_view pattern, std::string_view guess = {}) {
  return {pattern, status, 0, {}, guess, code};
}

constexpr Signature maybe(Symptom symptom, Details details, std::string_view guess,
                          std::string_view pattern) {
  return {pattern, symptom, details, {}, guess};
}

// The signatures that say most come first.
constexpr auto signatures = std::to_array<Signature>({
    // What the service says of its own state
    {"No such exec instance", forgotten_exec, 0, "docker.exec_inspect"},
    {"is already in use by container", name_taken, 0, "docker.create"},
    {R"(\bsandbox (?:\S+ ){0,5}?(?:not (?:be )?found|cannot be found|not running|no longer|)"
     R"(does ?n.t exist|(?:was|has|is) (?:already |been )*(?:terminated|finished|killed|shut down|)"
     R"(expired))|Sandbox(?:NotFound|Terminated))",
     gone},
    // Docker's and Kubernetes' clients
    {"Cannot connect to the Docker daemon|failed to connect to the docker API", refused, 0,
     "docker.ping"},
    {"error waiting for container: (?:unexpected )?EOF", closed, mid_reply, "docker.wait"},
    {R"(unable to upgrade to tcp, received ([45]\d\d)\b)", status, 0, "docker.exec_start"},
    {R"(^\s*unexpected EOF\s*$)", closed, unnamed, "docker.exec_start"},
    // WebSockets
    {R"((?:rejected WebSocket connection: HTTP|Handshake status|Unexpected server response:|)"
     R"(WSServerHandshakeError:|Expected HTTP 101 response but was) '?([45]\d\d)\b)",
     status, websocket},
    {"keepalive ping timeout|didn't receive pong", timed_out, websocket | mid_reply},
    {R"(no close frame received or sent|Connection to remote host was lost|without closing )"
     R"(handshake|(?:close|closed|code)\W{1,3}1006\b|WebSocketConnectionClosed|abnormal closure)",
     closed, websocket | mid_reply},
    // Any status that a client raised as an error
    {R"(too many ([45]\d\d) error responses)", status, persistent},
    {R"((?:(?:Server|Client) error '|HTTP Error |ClientResponseError: |failed with status code |)"
     R"(request returned |URL returned error: )([45]\d\d)\b)",
     status},
    {R"(\b([45]\d\d) (?-i:Server Error|Client Error))", status},
    // Elsewhere only those that are no ordinary answer, and not a number that counts something
    {R"(exit(?:ed with)? (?:code|status)\W+[45]\d\d\b|(?:Key|Index|Assertion)Error: \d+$)", none},
    {R"((?:status|(?:status|http|error|response).?code|\bcode|\bhttp(?:/[\d.]+)?|responded with|)"
     R"(server returned)(?: is| was| of)?[ :=("'\\]{1,5}(408|429|50[0234]|52\d)(?:$|[^\w.]|\.\B))",
     status},
    {R"((?:Error|Exception): (?:[\w ]+: )?\((408|429|50[0234]|52\d)\))", status},
    {R"((?:^|[ (\['"])(408|429|50[0234]|52\d)\W{1,3}(?:status\b|error\b|response\b|Request Time))",
     status, vague},
    {R"((?:error|exception|response|returned|received|(?:fail|error)[\w :]*:)[ :=(\['"]{1,4})"
     R"((408|429|50[0234]|52\d)(?:\s*$|[):,'"\]]\B| [-{<(]| from\b))",
     status, vague},
    means(429, R"(\bToo[ _]?Many[ _]?Requests|\bRateLimit(?:Error|Exception))"),
    means(502, R"(\bBad[ _]?Gateway)"),
    means(503, R"(\bService[ _]?(?:Temporarily )?Unavailable|currently unable to handle the req)"),
    means(504, R"(\bGateway[ _]?Time-?out|return a response in the time allotted)"),
    means(500, R"(\bInternal[ _]?Server[ _]?Error|from server \((?:InternalError|ServerTimeout))"),
    means(500,
          R"(error dialing backend|Error (?:response from daemon|from server): .*(?:timeout|EOF|)"
          R"(timed out|refused|reset by peer|deadline exceeded|broken pipe|no route|no such host))",
          relayed),
    {R"(REFUSED[_ ]STREAM|RefusedStream|RST_STREAM with (?:error )?code:? 7\b)", refused_stream},
    // A reply that broke off
    {R"(incomplete.chunked.(?:read|encoding)|Response ended prematurely|InvalidChunkLength|)"
     R"(TransferEncodingError|Premature end of chunk|TruncatedChunk|outstanding read data|)"
     R"(EOF during chunk|chunked transfer encoding, state)",
     closed, mid_reply | chunked},
    {R"(without sending complete message body|Incomplete(?:Read\(|Body)|curl: \((?:18|92)\)|)"
     R"(content.?length.?(?:mismatch|error)|end of file before message length|)"
     R"(premature.(?:close|EOF|end of)|without sending TLS close_notify)",
     closed, mid_reply},
    {R"(Stream ?(?:was )?(?:reset|terminated)|RST_STREAM|stream error(?::| received)|)"
     R"(ERR_HTTP2_STREAM|Stream removed|error reading from server: EOF)",
     closed, mid_reply},
    maybe(closed, mid_reply, fin_or_reset, "Error: aborted|stream has been aborted"),
    {"unexpected EOF (?:while (?:looking|parsing|scanning)|in archive)", none},
    {R"(EOF occurred in violation|unexpected.EOF.while.reading|unexpected end of stream on)",
     closed},
    {"unexpected ?(?:EOF|end of stream)", closed, mid_reply},
    // No connection
    {R"(Connect(?:ion)? ?refused|(?-i:CONNECTION_REFUSED)|actively refused|)"
     R"(connection to the server \S+ was refused|)"
     R"(\bE(?:CONNREFUSED|HOSTUNREACH|NETUNREACH|HOSTDOWN|NETDOWN|ADDRNOTAVAIL|NOTFOUND|)"
     R"(AI_AGAIN)\b|failed to connect to all addresses|)"
     R"(All connection attempts failed|Connect call failed|curl: \([67]\)|No ?route ?to ?host|)"
     R"((?:Network|Host) is unreachable|no such host|Name or service not known|UnknownHostExc|)"
     R"(failure in name resolution|nodename nor servname|getaddrinfo failed|dns error|)"
     R"(ERR_(?:ADDRESS_UNREACHABLE|INTERNET_DISCONNECTED|NAME_NOT_RESOLVED)|UNKNOWN_HOST|)"
     R"(connect ENOENT|connect: no such file|Connection aborted\W+FileNotFoundError)",
     refused},
    maybe(
        refused, 0, connect_timeout,
        R"((?-i:Connect(?:ion)?Timeout(?:Error|Exception|[^\w=:]|: \D|$)|CONNECT(?:ION)?_TIMEOUT'))"
        R"(|Connection timeout to host|ERR_(?:SOCKET_)?CONNECT(?:ION)?_TIME|)"
        R"(connect (?:ETIMEDOUT|timed out)|)"
        R"(connect(?: error)?: (?:connection|operation) timed out|ConnectException.*timed out|)"
        R"(dial (?:tcp|unix) \S+ i/o timeout|TLS handshake timeout|handshake operation timed out|)"
        R"(while waiting for connection)"),
    // Silence
    {R"(Read timed out\. \(read timeout)", timed_out},
    {R"((?-i:Read timed out\.)|while reading body|Body ?Timeout ?Error|UND_ERR_BODY_TIMEOUT)",
     timed_out, mid_reply},
    {R"((?-i:(?:Read|Write)Timeout(?:Error|Exception|[^\w=:]|: \D|$))|IOException: timeout|)"
     R"((?:Headers|Socket|Server|Http)Timeout(?:Error|Exception)|)"
     R"(UND_ERR_HEADERS_TIMEOUT|awaiting (?:response )?headers|": context deadline exceeded|)"
     R"(aborted due to timeout|Timeout on reading data|curl: \(28\)|(?:ERR|NS_ERROR_NET)_TIME|)"
     R"(\bE(?:SOCKET)?TIMEDOUT\b|(?:Connection|read(?: operation)?) timed out|i/o timeout|)"
     R"(socket\.timeout|timeout of \d+ms exceeded|network timeout at|(?-i:DEADLINE_EXCEEDED))",
     timed_out},
    // No reply
    maybe(closed, 0, fin_or_reset, "socket hang up"),
    {R"(Server ?disconnected|Remote ?(?:end closed|Disconnected)|other side closed|UND_ERR_SOCKET|)"
     R"(": EOF|IncompleteMessage|closed before message completed|curl: \(52\)|Empty reply from|)"
     R"(ERR_(?:EMPTY_RESPONSE|CONNECTION_(?:CLOSED|ABORTED)|NETWORK_CHANGED)|NoHttpResponse|)"
     R"(server closed idle connection|client connection (?:lost|force closed)|(?-i:GOAWAY)|)"
     R"(ConnectionTerminated|received no bytes|network socket disconnected|BadStatusLine\W+$|)"
     R"(use of closed network connection|end of file from server|ChannelClosed|)"
     R"(ConnectionShutdownException|Error: "?Request aborted|upstream prematurely closed)",
     closed},
    {R"(Connection ?reset|\bECONNRESET\b|forcibly closed|ERR\w+_RESET\b|curl: \(5[56]\))", closed,
     reset},
    {R"(\bECONNABORTED\b|ConnectionAborted|(?:caused connection|connection was) abort)", closed},
    {R"(Broken ?pipe|\bEPIPE\b)", closed, reset | piped},
    // Linux's numbers, for a message in another language
    {R"((?:Errno|os error|LastErrorException:) \[?(?:101|111|113)\b)", refused},
    {R"((?:Errno|os error|LastErrorException:) \[?110\b)", timed_out},
    {R"((?:Errno|os error|LastErrorException:) \[?(?:32|104)\b)", closed, reset | piped},
    // No fault gives these, whatever error they are wrapped in.
    {R"(certificate|x509:|Permission ?(?:denied|Error)|\bEACCES\b|WRONG_VERSION_NUMBER|)"
     R"(Invalid ?URL|Timeout\w*: (?:Command|Test)|TimeoutExpired)",
     none},
    // Errors with no message, or with their cause left out
    {R"(Timeout(?:Error|Exception)\b|deadline.?exceeded|(?:operation|request) timed out|)"
     R"((?-i:\bTimedOut\b)|(?:error|failed): timed out(?:$|  ))",
     timed_out, vague | outer},
    {R"(ChunkedEncodingError|Response payload is not completed|Connection broken:|)"
     R"((?:TypeError:|\[unknown\]) terminated|error reading a body from connection)",
     closed, mid_reply},
    {R"(http(?:x|core)\.(?:Read|Write)Error|\bReadError\(|\bClientOSError)", closed, reset},
    {R"(kind: Connect\b|error trying to connect|error ?\(Connect\b|net\.ConnectException|)"
     R"(http(?:x|core)\.ConnectError|ClientConnectorError|Failed to establish a new connection)",
     refused},
    {R"((?:: |\()EOF\W*$|EOFException|connection (?:was )?(?:closed|lost) (?:by|unexpectedly)|)"
     R"((?:error|exception)\W+(?:connection|socket) (?:is )?(?:closed|lost))",
     closed, vague},
    {R"((?-i:\bUNAVAILABLE\b|code = Unavailable|\[unavailable\]))", status, outer, {}, grpc, 503},
    maybe(closed, outer, no_cause,
          R"(fetch failed|error sending request|kind: Request\b|AxiosError: Network Error|)"
          R"(APIConnectionError|ClientConnectionError|(?:httpx|httpcore)\.RemoteProtocolError)"),
    maybe(closed, mid_reply, short_json,
          "JSONDecodeError: (?:Unterminated string|Expecting)|Unterminated string in JSON|"
          "Unexpected end of JSON input"),
});

// Words that add to whichever error they stand beside.
struct Qualifier {
  std::string_view pattern;
  Details details;
};

constexpr auto qualifiers = std::to_array<Qualifier>({
    {"reset by peer|read ECONNRESET|forcibly closed", reset},
    {"Max retries exceeded", persistent},
    {R"(Connection broken:|ChunkedEncodingError|payload is not completed|TypeError: terminated|)"
     R"((?:read|decod)(?:e|ing)? (?:a |the )?(?:response )?body|response body error|)"
     R"(kind: (?:Body|Decode)|Error\((?:Body|Decode)|Invalid response body|Error: aborted)",
     mid_reply},
});

void read_numbers(std::string_view line, Clue& clue) {
  static const Pattern of_whole(R"(received (\d{1,15}) bytes, expected (\d{1,15}))");
  static const Pattern of_rest(R"(\((\d{1,15}) bytes read, (\d{1,15}) more)");
  static const Pattern limit(R"(read timeout=([1-9]\d{0,3})\b)");
  const auto whole = of_whole.find(line);
  if (const auto sizes = whole ? whole : of_rest.find(line)) {
    const auto received = parse_integer((*sizes)[1]).value_or(0);
    clue.received = received;
    clue.length = parse_integer((*sizes)[2]).value_or(0) + (whole ? 0 : received);
  }
  if (const auto seconds = limit.find(line)) {
    clue.timeout = std::chrono::seconds(parse_integer((*seconds)[1]).value_or(0));
  }
}

}  // namespace

std::optional<Recognised> recognise(std::string_view line) {
  static const PatternTable table(signatures);
  static const PatternTable beside(qualifiers);
  const auto rows = table.rows_in(line);
  if (rows.empty()) return std::nullopt;
  const auto rank = rows[0];
  const auto& signature = signatures.at(rank);
  Recognised found{rank,
                   {.symptom = signature.symptom,
                    .details = signature.details,
                    .operation = signature.operation,
                    .status = signature.status}};
  auto& clue = found.clue;
  // A sure sign of the same symptom confirms a vague one.
  for (const auto row : rows) {
    const auto& other = signatures.at(row);
    if (other.symptom == clue.symptom && (other.details & vague) == 0) clue.details &= ~vague;
  }
  if (clue.symptom == status && clue.status == 0) {
    const auto digits = table[rank].find(line).value_or(Groups{})[1];
    clue.status = static_cast<int>(parse_integer(digits).value_or(0));
  }
  if (!signature.guess.empty()) clue.guesses.push_back(signature.guess);
  for (const auto row : beside.rows_in(line)) found.shared |= qualifiers.at(row).details;
  clue.details |= found.shared;
  read_numbers(line, clue);
  return found;
}

}  // namespace misfire::importer
