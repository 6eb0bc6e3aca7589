// The fake HTTP sandbox's state rules, and the HTTP server under all the fakes.
#include "tests/unit/wire.hpp"

namespace misfire::test {
namespace {

constexpr const char* named = R"({"command": "./job", "name": "p"})";

TEST(Sandbox, ANameStopsASecondStartOnlyWhileTheFirstRuns) {
  Wire wire;
  const auto first = wire.sandbox("POST /process", named).json();
  EXPECT_EQ(first["status"], "running");
  EXPECT_EQ(first["exitCode"], 0);
  EXPECT_EQ(wire.sandbox("POST /process", named).status(), 400);
  wire.wait(1s);
  EXPECT_EQ(wire.sandbox("POST /process", named).json()["pid"], "102");
  EXPECT_EQ(wire.sandbox("GET /process/p").json()["pid"], "102");
  EXPECT_EQ(wire.sandbox("GET /process").json().size(), 2U);
  EXPECT_EQ(wire.sandbox("GET /process/101/logs").json()["stdout"], "");
}

TEST(Sandbox, ATimeoutEndsTheWaitAndNotTheProcess) {
  Wire wire;
  const auto& peer = wire.sandbox(
      "POST /process", R"({"command": "sleep 9", "waitForCompletion": true, "timeout": 2})");
  wire.wait(2s);
  EXPECT_EQ(peer.status(), 422);
  EXPECT_EQ(wire.sandbox("GET /process/101").json()["status"], "running");
}

TEST(Sandbox, AStreamedExecEndsWithItsResultEncodedTwice) {
  Wire wire;
  const auto body =
      wire.sandbox("POST /process", R"({"command": "echo hi"})", "Accept: text/event-stream\r\n")
          .body();
  EXPECT_THAT(body, StartsWith(R"({"type":"stdout","data":"hi\n"})"));
  const auto result = nlohmann::json::parse(body.substr(body.find('\n')));
  EXPECT_EQ(nlohmann::json::parse(result["data"].get<std::string>())["status"], "completed");
}

TEST(Sandbox, TheLogStreamReplaysAndThenFollows) {
  Wire wire(
      R"("world": {"commands": [{"match": "*", "stdout": ["a\nb\n", "c\nd\n"], "takes": "2s"}]})");
  wire.sandbox("POST /process", named);
  wire.wait(1s);
  const auto& peer = wire.sandbox("GET /process/p/logs/stream");
  wire.wait(1s);
  EXPECT_EQ(peer.body(), "stdout:a\nstdout:b\nstdout:c\nd\n");
  EXPECT_EQ(wire.sandbox("GET /process/q/logs/stream").status(), 200);
}

TEST(Sandbox, StopAndKillGiveExitMinusOne) {
  for (const std::string route : {"", "/kill"}) {
    Wire wire;
    wire.sandbox("POST /process", named);
    EXPECT_EQ(wire.sandbox("DELETE /process/p" + route).status(), 200);
    const auto process = wire.sandbox("GET /process/p").json();
    EXPECT_EQ(process["status"], route.empty() ? "stopped" : "killed");
    EXPECT_EQ(process["exitCode"], -1);
    EXPECT_EQ(wire.sandbox("DELETE /process/p" + route).status(), 404);
  }
}

TEST(Sandbox, AWrittenFileIsReadByEitherSpellingAndByCat) {
  Wire wire;
  EXPECT_EQ(wire.sandbox("GET /filesystem//tmp/f").status(), 404);
  wire.sandbox("PUT /filesystem/%2Ftmp%2Ff", R"({"content": "é\n"})");
  EXPECT_EQ(wire.sandbox("GET /filesystem//tmp/f").json()["content"], "é\n");
  EXPECT_EQ(wire.sandbox("GET /filesystem//tmp/f?download=true").body(), "é\n");
  EXPECT_EQ(wire.sandbox("POST /process", R"({"command": "cat /tmp/f", "waitForCompletion": true})")
                .json()["stdout"],
            "é\n");
}

TEST(Sandbox, AnIdleConnectionClosesAtTheLimit) {
  Wire wire(R"("world": {"sandbox": {"idle_limit": "5s"}})");
  auto& peer = wire.sandbox("GET /health");
  wire.wait(4s);
  wire.send(peer, "GET /health");
  wire.wait(4s);
  EXPECT_FALSE(peer.closed);
  wire.wait(1s);
  EXPECT_EQ(peer.closed, Close::fin);
}

TEST(Sandbox, ABadBodyIsA400) {
  Wire wire;
  for (const std::string& body : std::vector<std::string>{"{", "[]", "{}", R"({"command": 3})"}) {
    EXPECT_EQ(wire.sandbox("POST /process", body).status(), 400) << body;
  }
}

TEST(HttpServer, TakesChunkedAndPipelinedRequestsAByteAtATime) {
  Wire wire;
  auto& peer = wire.connect("sandbox");
  for (const char byte :
       std::string("POST /process HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
                   "2a\r\n{\"command\":\"x\",\"waitForCompletion\":true}  \r\n0\r\n\r\n"
                   "GET /health HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")) {
    peer.link->client_sends({&byte, 1});
  }
  wire.wait(1s);
  ASSERT_EQ(peer.pieces.size(), 2U);
  EXPECT_THAT(peer.pieces[0], HasSubstr("completed"));
  EXPECT_TRUE(peer.closed);
}

TEST(HttpServer, GarbageAndOversizeAreRefusedAndProveNothing) {
  for (const auto& [input, status] : std::vector<std::pair<std::string, int>>{
           {"\x16\x03\x01", 400},
           {"GET /%zz HTTP/1.1\r\nHost: x\r\n\r\n", 400},
           {"PUT /x HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n", 413},
           {"GET /" + std::string(2 << 20, 'x'), 431}}) {
    Wire wire;
    auto& peer = wire.connect("sandbox");
    peer.link->client_sends(input);
    wire.wait(0s);
    EXPECT_EQ(peer.status(), status);
    EXPECT_EQ(wire.ledger().inconclusive_reasons.size(), 1U);
  }
}

}  // namespace
}  // namespace misfire::test
