// Talks to the fakes in raw bytes, with no Asio, so that tests see exactly what is on the wire.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>
#include <nlohmann/json.hpp>
#include <string>

#include "fakes/providers.hpp"
#include "harness/world/world.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire::test {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Peer final : LinkEnd {
  std::shared_ptr<Link> link;  // Null if the connection was refused.
  std::vector<std::string> pieces;
  std::string bytes;
  std::optional<Close> closed;

  void receive(std::string_view piece) override {
    pieces.emplace_back(piece);
    bytes += piece;
  }
  void peer_closed(Close how) override { closed = how; }

  // 0 if there is no reply.
  int status() const { return bytes.size() < 12 ? 0 : std::stoi(bytes.substr(9, 3)); }
  std::string raw_body() const { return bytes.substr(bytes.find("\r\n\r\n") + 4); }
  // Without chunk headers.
  std::string body() const;
  nlohmann::json json() const { return nlohmann::json::parse(body()); }
};

class Wire {
 public:
  // `keys` are those of a scenario, without the braces and the version.
  explicit Wire(const std::string& keys = "");

  World& world() { return world_; }
  const Ledger& ledger() { return world_.ledger(); }
  void wait(Duration span);

  Peer& connect(const char* provider);
  // Sends "METHOD /target" and lets no time pass. `headers` each end in CRLF.
  Peer& send(Peer& peer, const std::string& line, const std::string& body = "",
             const std::string& headers = "");
  Peer& docker(const std::string& line, const std::string& body = "",
               const std::string& headers = "") {
    return send(connect("docker"), line, body, "Content-Type: application/json\r\n" + headers);
  }
  Peer& sandbox(const std::string& line, const std::string& body = "",
                const std::string& headers = "") {
    return send(connect("sandbox"), line, body, headers);
  }
  // Opens a WebSocket to the VM provider.
  Peer& upgrade(const std::string& target, const std::string& headers = "");

 private:
  Scenario scenario_;
  Providers providers_;
  std::list<Peer> peers_;
  World world_;
};

// A masked WebSocket frame, as a client sends it.
std::string client_frame(unsigned char first_byte, std::string payload);

}  // namespace misfire::test
