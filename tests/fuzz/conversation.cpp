// Plays a script against one fake. A fuzzer seldom gets a length or an id right, so the script has
// a step on each line, chosen by its first character. In a step, "|" is CRLF and "$N" is the Nth
// latest id that the fake issued.
//
//   {scenario}          On the first line only
//   >LINE|HEADERS||BODY A request on a new connection, or with "+", on the same one
//   #LINE|HEADERS||BODY The same, with the body in a Connect envelope
//   ~NPAYLOAD           A WebSocket frame with opcode N
//   ^LINE|HEADERS||BODY A request on the next stream of an HTTP/2 connection
//   %PATH MESSAGE       The same, as a gRPC call. In MESSAGE, "\XX" is a byte in hexadecimal, and
//                       "(...)" puts the length in front
//   &TFSPAYLOAD         An HTTP/2 frame with that type, flags and stream, escaped in the same way
//   @KCBYTES            An SSH event of that kind on that channel, escaped in the same way
//   *PACKET             An SFTP packet on channel 1, without its length, escaped in the same way
//   =BYTES              Bytes as they are
//   !N                  Arms the Nth fault that a search would try so far
//   .N                  Lets N tenths of a second pass
//   - or x              Half closes, or closes
//
// With a real server in place of the fake:
//
//   ,BYTES or <BYTES    It sends those, escaped in the same way, on its oldest connection. After
//   "<"
//                       it closes that
//   e                   The client ends, and misfire asks the server what is left
#include <fmt/format.h>

#include "fakes/providers.hpp"
#include "harness/base/big_endian.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/codec/http2.hpp"
#include "harness/codec/ssh_events.hpp"
#include "harness/codec/websocket.hpp"
#include "harness/history/timeline.hpp"
#include "harness/search/candidates.hpp"
#include "harness/world/world.hpp"
#include "scenarios/format/scenario.hpp"
#include "tests/fuzz/http2_bytes.hpp"
#include "tests/fuzz/scripted_server.hpp"
#include "tests/fuzz/targets.hpp"

namespace misfire::fuzz {
namespace {

using namespace std::chrono_literals;

class Conversation final : LinkEnd {
 public:
  Conversation(std::string_view provider, const Scenario& scenario)
      : provider_(provider),
        providers_(scenario.world.providers),
        world_(providers_, scenario.faults, {}) {
    if (!scenario.program.upstreams.empty()) server_.emplace(world_, std::string(provider));
  }

  void play(char kind, std::string_view line) {
    const auto text = expanded(line);
    if (server_ && (kind == ',' || kind == '<')) {
      server_->send(unescaped(text), /*then_closes=*/kind == '<');
      return wait(10ms);
    }
    if (server_ && kind == 'e' && !std::exchange(has_ended_, true)) {
      server_->drain();
      world_.server(provider_).provider().finish();
    }
    if (has_ended_) return;
    const auto number = static_cast<std::size_t>(parse_integer(line).value_or(0)) % 10'000;
    if (kind == '>' || kind == '#' || !link_) connect();
    if (kind == '^' || kind == '%' || kind == '&') send_http2(kind, text);
    if (kind == '@' || kind == '*') send_ssh(kind, unescaped(text));
    if (kind == '>' || kind == '+' || kind == '#') send(request(text, kind == '#'));
    if (kind == '~' && !text.empty()) send(frame(text[0] & 0xf, text.substr(1)));
    if (kind == '=') send(text);
    if (kind == '!') arm(number);
    if (link_ && (kind == '-' || kind == 'x'))
      link_->client_closes(kind == '-' ? Close::half : Close::fin);
    wait(kind == '.' ? number * 100ms : 0s);
  }

  bool finish() {
    wait(20s);
    if (server_) server_->drain();
    const auto& ledger = world_.ledger();
    trace_hash(ledger);
    judged(ledger, Reference(ledger), {});
    return ledger.touched_a_fake();
  }

 private:
  void receive(std::string_view) override {}
  void peer_closed(Close) override { closed_ = true; }

  void connect() {
    link_ = world_.connect(provider_, *this);
    closed_ = false;
    stream_ = 0;
    speaks_ssh_ = false;
  }

  void send_ssh(char kind, std::string_view bytes) {
    using Kind = SshEvent::Kind;
    if (closed_) connect();
    if (!std::exchange(speaks_ssh_, true)) send(ssh_preface);
    if (kind == '*') {
      // It is ignored if the channel has started already.
      send(SshEvent{Kind::subsystem, 1, "sftp"}.encoded());
      send(SshEvent{Kind::data, 1, concat({to_big_endian(bytes.size(), 4), bytes})}.encoded());
    } else if (bytes.size() >= 2) {
      send(SshEvent{static_cast<Kind>(bytes[0]), bytes[1], bytes.substr(2)}.encoded());
    }
  }

  void send_http2(char kind, std::string_view text) {
    if (closed_) connect();
    if (stream_ == 0) {
      send(std::string(http2_preface) + http2_frame(/*SETTINGS*/ 4, 0, 0, ""));
      stream_ = 1;
    }
    if (kind == '&') {
      const auto bytes = unescaped(text);
      if (bytes.size() >= 3)
        send(http2_frame(bytes[0], bytes[1], bytes[2] & 0x7f, bytes.substr(3)));
      return;
    }
    send(kind == '^' ? http2_request(stream_, text) : grpc_request(stream_, text));
    stream_ += 2;
  }

  std::string expanded(std::string_view line) {
    auto text = replace_all(line, "|", "\r\n");
    const auto& ids = world_.ledger().ids;
    for (std::size_t n = 0; n < std::min<std::size_t>(10, ids.size()); ++n)
      text = replace_all(text, fmt::format("${}", n), ids[ids.size() - 1 - n].substr(0, 64));
    return text;
  }

  static std::string request(std::string_view text, bool enveloped) {
    const auto head = text.substr(0, text.find("\r\n\r\n"));
    const auto line = head.substr(0, head.find("\r\n"));
    std::string body(text.substr(std::min(text.size(), head.size() + 4)));
    if (enveloped) body = to_big_endian(body.size(), 5) + body;
    return fmt::format(
        "{} HTTP/1.1\r\nHost: fake{}\r\nContent-Type: application/json\r\nContent-Length: "
        "{}\r\n\r\n{}",
        line, head.substr(line.size()), body.size(), body);
  }

  // With a mask of zeros.
  static std::string frame(int opcode, const std::string& payload) {
    auto head = websocket::frame_header(static_cast<websocket::Opcode>(opcode), payload.size());
    head[1] = static_cast<char>(head[1] | 0x80);
    return head + std::string(4, '\0') + payload;
  }

  void send(std::string_view bytes) {
    if (link_) link_->client_sends(bytes);
  }

  void arm(std::size_t choice) {
    if (world_.ledger().plan.size() >= 3) return;
    const auto candidates =
        candidates_in(world_.ledger(), RequestClasses(Reference({})), {.all = true}).list;
    if (candidates.empty()) return;
    auto fault = candidates[choice % candidates.size()].fault;
    fault.nth = 1;
    world_.injector().arm(fault);
  }

  void wait(Duration span) {
    if (has_ended_) return;
    auto& scheduler = world_.scheduler();
    const auto until = scheduler.now() + span;
    while (scheduler.next_due().value_or(Duration::max()) <= until && ++actions_ < 20'000) {
      scheduler.run_next();
      if (server_) server_->pump();
    }
    scheduler.advance_towards(until);
  }

  std::string_view provider_;
  Providers providers_;
  World world_;
  std::optional<ScriptedServer> server_;
  std::shared_ptr<Link> link_;
  bool has_ended_ = false;
  bool closed_ = false;
  bool speaks_ssh_ = false;
  unsigned stream_ = 0;  // The next one, or 0 before the preface.
  std::size_t actions_ = 0;
};

}  // namespace

bool converse(std::string_view provider, std::string_view script, bool is_upstream) {
  Scenario scenario;
  try {
    if (is_upstream)
      scenario = parse_scenario("input", R"({"misfire": 1})", {},
                                {.upstreams = {{std::string(provider), "scripted"}}});
    else if (script.starts_with('{'))
      scenario = parse_scenario("input", std::string(script.substr(0, script.find('\n'))));
  } catch (const InputError&) {
    return false;
  }
  Conversation conversation(provider, scenario);
  for (const auto line : split(script, '\n')) {
    if (!line.empty()) conversation.play(line[0], line.substr(1));
  }
  return conversation.finish();
}

}  // namespace misfire::fuzz
