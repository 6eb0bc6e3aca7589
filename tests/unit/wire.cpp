#include "tests/unit/wire.hpp"

#include <fmt/format.h>

namespace misfire::test {

std::string Peer::body() const {
  auto rest = raw_body();
  if (bytes.find("Transfer-Encoding: chunked") == std::string::npos) return rest;
  std::string joined;
  for (auto line_end = rest.find("\r\n"); line_end != std::string::npos;
       line_end = rest.find("\r\n")) {
    const auto size = std::stoul(rest, nullptr, 16);
    joined += rest.substr(line_end + 2, size);
    rest.erase(0, line_end + size + 4);
  }
  return joined;
}

Wire::Wire(const std::string& keys)
    : scenario_(parse_scenario(
          "test", fmt::format(R"({{"misfire": 1{}{}}})", keys.empty() ? "" : ",", keys))),
      providers_(scenario_.world.providers),
      world_(providers_, scenario_.faults, {}) {}

void Wire::wait(Duration span) {
  auto& scheduler = world_.scheduler();
  const auto until = scheduler.now() + span;
  while (scheduler.next_due().value_or(Duration::max()) <= until) scheduler.run_next();
  scheduler.advance_towards(until);
}

Peer& Wire::connect(const char* provider) {
  auto& peer = peers_.emplace_back();
  peer.link = world_.connect(provider, peer);
  return peer;
}

Peer& Wire::send(Peer& peer, const std::string& line, const std::string& body,
                 const std::string& headers) {
  peer.bytes.clear();
  peer.pieces.clear();
  if (peer.link) {
    peer.link->client_sends(fmt::format("{} HTTP/1.1\r\nHost: x\r\n{}Content-Length: {}\r\n\r\n{}",
                                        line, headers, body.size(), body));
  }
  wait(0s);
  return peer;
}

Peer& Wire::upgrade(const std::string& target, const std::string& headers) {
  return send(connect("vm"), "GET " + target, "",
              "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
              "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n" +
                  headers);
}

std::string client_frame(unsigned char first_byte, std::string payload) {
  const std::string mask = "\x11\x22\x33\x44";
  for (std::size_t i = 0; i < payload.size(); ++i)
    payload[i] = static_cast<char>(payload[i] ^ mask[i % 4]);
  std::string head{static_cast<char>(first_byte),
                   static_cast<char>(0x80 | std::min<std::size_t>(payload.size(), 126))};
  if (payload.size() >= 126)
    head += {static_cast<char>(payload.size() >> 8), static_cast<char>(payload.size())};
  return head + mask + payload;
}

}  // namespace misfire::test
