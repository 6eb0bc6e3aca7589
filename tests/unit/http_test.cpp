// What the HTTP server and the router do for every fake, as Go's server does it.
#include "tests/unit/wire.hpp"

namespace misfire::test {
namespace {

Peer& send_raw(Wire& wire, std::string_view bytes, const char* provider = "sandbox") {
  auto& peer = wire.connect(provider);
  peer.link->client_sends(bytes);
  wire.wait(0s);
  return peer;
}

TEST(Http, WhatGoLetsThroughGetsThrough) {
  for (const char* request :
       {"\r\nGET /health HTTP/1.1\r\nHost: x\r\n\r\n", "GET /health HTTP/1.1\nHost: x\n\n",
        "GET http://x:80/health?a=1 HTTP/1.1\r\nHost: x\r\n\r\n", "GET /health HTTP/1.0\r\n\r\n"}) {
    Wire wire;
    EXPECT_EQ(send_raw(wire, request).status(), 200) << request;
  }
}

TEST(Http, ABodyKeepsItsBareLineEnds) {
  Wire wire;
  send_raw(wire,
           "POST /files?path=/f HTTP/1.1\nHost: x\nE2b-Sandbox-Id: a\nContent-Length: 4\n\na\n\nb",
           "vm");
  EXPECT_EQ(wire.send(wire.connect("vm"), "GET /files?path=/f", "", "E2b-Sandbox-Id: a\r\n").body(),
            "a\n\nb");
}

TEST(Http, AMissingOrMalformedHostIsRefused) {
  for (const std::string host : {"", "Host: /var/run/x.sock\r\n", "Host: a\r\nHost: b\r\n"}) {
    Wire wire;
    EXPECT_EQ(send_raw(wire, "GET /health HTTP/1.1\r\n" + host + "\r\n").status(), 400) << host;
  }
}

TEST(Http, AnOldClientGetsNoChunksAndIsToldOfKeepAlive) {
  Wire wire;
  const auto& streamed = send_raw(wire, "GET /info HTTP/1.0\r\n\r\n", "docker");
  EXPECT_THAT(streamed.raw_body(), StartsWith("{"));
  EXPECT_EQ(streamed.closed, Close::fin);
  const auto& kept = send_raw(wire, "GET /health HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_THAT(kept.bytes, HasSubstr("Connection: keep-alive\r\n"));
  EXPECT_FALSE(kept.closed);
}

TEST(Http, NoReplyToHeadHasABody) {
  Wire wire;
  for (const auto& [path, status] :
       {std::pair("/health", 200), {"/process", 200}, {"/nope", 501}}) {
    const auto& peer = wire.sandbox(std::string("HEAD ") + path);
    EXPECT_EQ(peer.status(), status);
    EXPECT_EQ(peer.raw_body(), "");
  }
}

TEST(Http, RetryAfterCanBeADateOnA503) {
  Wire wire(
      R"("faults": [{"on": "sandbox.list", "fault": "throttle", "for": "2s", "status": 503, "as_date": true}])");
  const auto& peer = wire.sandbox("GET /process");
  EXPECT_EQ(peer.status(), 503);
  EXPECT_THAT(peer.bytes, HasSubstr("Retry-After: Thu, 01 Jan 2026 00:00:02 GMT\r\n"));
}

TEST(Http, AWebSocketStaysOpenUntilThePeerAnswersItsClose) {
  Wire wire;
  auto& polite = wire.upgrade("/v1/sprites/a/exec?cmd=true");
  const auto& silent = wire.upgrade("/v1/sprites/a/exec?cmd=true");
  wire.wait(6s);  // Sprites sends its close five seconds after the exit.
  EXPECT_THAT(polite.bytes, EndsWith("\x88\x02\x03\xe8"));
  ASSERT_FALSE(polite.closed);
  polite.link->client_sends(client_frame(0x88, "\x03\xe8"));
  wire.wait(0s);
  EXPECT_TRUE(polite.closed && !silent.closed);
  wire.wait(5s);
  EXPECT_TRUE(silent.closed);
}

TEST(Http, TheAnswerToACloseHasItsCode) {
  Wire wire;
  auto& peer = wire.upgrade("/v1/sprites/a/exec?cmd=sleep&cmd=9");
  peer.link->client_sends(client_frame(0x88, "\x03\xe9going away"));
  wire.wait(0s);
  EXPECT_THAT(peer.bytes, EndsWith("\x88\x02\x03\xe9"));
}

TEST(Router, AMethodMustMatchWhole) {
  Wire wire;
  EXPECT_EQ(wire.docker("GE /_ping").status(), 501);
}

TEST(Multipart, EveryFakeTakesANameWithoutQuotes) {
  Wire wire;
  const std::string sandbox = "E2b-Sandbox-Id: a\r\n";
  wire.send(
      wire.connect("vm"), "POST /files",
      "--b\r\nContent-Disposition: form-data; name=file; filename=/f\r\n\r\nhello\r\n--b--\r\n",
      sandbox + "Content-Type: multipart/form-data; boundary=b\r\n");
  EXPECT_EQ(wire.send(wire.connect("vm"), "GET /files?path=/f", "", sandbox).body(), "hello");
}

TEST(Pipeline, ADelayedRequestStillMeetsTheFaultsAfterIt) {
  Wire wire(
      R"("faults": [{"on": "sandbox.exec", "fault": "delay_request"}, {"on": "sandbox.exec", "fault": "error"}])");
  const auto& peer = wire.sandbox("POST /process", R"({"command": "./job"})");
  wire.wait(9s);
  EXPECT_EQ(peer.status(), 502);
  EXPECT_TRUE(wire.ledger().executions.empty());
}

TEST(JsonLimits, ADeclaredRouteHasThemToo) {
  Wire wire(R"("world": {"routes": [{"name": "add", "method": "POST", "path": "/add"}]})");
  EXPECT_EQ(
      wire.send(wire.connect("http"), "POST /add", std::string(300, '[') + std::string(300, ']'))
          .status(),
      501);
  EXPECT_THAT(wire.ledger().inconclusive_reasons.at(0).text,
              HasSubstr("nested deeper than the limit"));
}

TEST(Recorder, AFactThatContradictsAnotherIsABugOfOurs) {
  Wire wire;
  auto& record = wire.world().record();
  const auto resource = record.created("docker", "container", "a");
  record.removed(resource);
  EXPECT_THROW(record.removed(resource), std::logic_error);
}

}  // namespace
}  // namespace misfire::test
