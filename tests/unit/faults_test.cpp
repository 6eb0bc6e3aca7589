// What each fault puts on the wire, and whether the request took effect.
#include "tests/unit/wire.hpp"

namespace misfire::test {
namespace {

constexpr const char* waiting = R"({"command": "./job", "waitForCompletion": true})";
constexpr const char* streaming = "Accept: text/event-stream\r\n";

std::string on_exec(const std::string& fault) {
  return R"("world": {"commands": [{"match": "./job", "stdout": ["a\n", "b\n", "c\n"], "takes": "3s"}]},
            "faults": [{"on": "sandbox.exec", "fault": )" +
         fault + "}]";
}

Peer& exec(Wire& wire, const char* headers = "") {
  auto& peer = wire.sandbox("POST /process", waiting, headers);
  wire.wait(3s);
  return peer;
}

TEST(Faults, DropRequestClosesBeforeAnyEffect) {
  Wire wire(on_exec(R"("drop_request", "close": "reset")"));
  const auto& peer = exec(wire);
  EXPECT_EQ(peer.bytes, "");
  EXPECT_EQ(peer.closed, Close::reset);
  EXPECT_TRUE(wire.ledger().executions.empty());
}

TEST(Faults, LoseReplyClosesWhenTheReplyIsDue) {
  Wire wire(on_exec(R"("lose_reply")"));
  const auto& peer = wire.sandbox("POST /process", waiting);
  wire.wait(2999ms);
  EXPECT_FALSE(peer.closed);
  wire.wait(1ms);
  EXPECT_EQ(peer.closed, Close::fin);
  EXPECT_EQ(peer.bytes, "");
  EXPECT_EQ(wire.ledger().executions.size(), 1U);
}

TEST(Faults, LoseReplyCanCloseWhileTheCommandRuns) {
  Wire wire(on_exec(R"("lose_reply", "after": "0s")"));
  EXPECT_TRUE(wire.sandbox("POST /process", waiting).closed);
  EXPECT_FALSE(wire.ledger().executions.at(0).end);
}

TEST(Faults, StaleConnectionStrikesOnlyAReusedOne) {
  Wire wire(on_exec(R"("stale_connection", "times": "always")"));
  auto& peer = exec(wire);
  EXPECT_EQ(peer.status(), 200);
  EXPECT_TRUE(wire.ledger().firings.at(0).avoided);
  EXPECT_TRUE(wire.send(peer, "POST /process", waiting).closed);
  EXPECT_EQ(wire.ledger().executions.size(), 1U);
}

TEST(Faults, DelayReplyKeepsItWhole) {
  Wire wire(on_exec(R"("delay_reply", "by": "10s")"));
  const auto& peer = exec(wire);
  wire.wait(9999ms);
  EXPECT_EQ(peer.bytes, "");
  wire.wait(1ms);
  EXPECT_EQ(peer.json()["stdout"], "a\nb\nc\n");
}

TEST(Faults, CutWhenQuietCountsFromTheLastByte) {
  Wire quiet(on_exec(R"("cut_when_quiet", "for": "2s")"));
  const auto& cut = quiet.sandbox("POST /process", waiting);
  quiet.wait(1999ms);
  EXPECT_FALSE(cut.closed);
  quiet.wait(1ms);
  EXPECT_TRUE(cut.closed);
  EXPECT_EQ(cut.bytes, "");

  Wire talking(on_exec(R"("cut_when_quiet", "for": "2s")"));
  EXPECT_THAT(exec(talking, streaming).bytes, EndsWith("0\r\n\r\n"));
  EXPECT_TRUE(talking.ledger().firings.at(0).avoided);
}

TEST(Faults, AGatewayAnswersWithItsOwnPageOrSendsTheClientThere) {
  Wire page(on_exec(R"("error", "status": 200)"));
  const auto& shown = exec(page);
  EXPECT_EQ(shown.status(), 200);
  EXPECT_THAT(shown.bytes, HasSubstr("Content-Type: text/html"));
  EXPECT_TRUE(page.ledger().executions.empty());

  Wire redirect(on_exec(R"("error", "status": 302)"));
  EXPECT_THAT(exec(redirect).bytes, HasSubstr("Location: /gateway/sign-in\r\n"));
  const auto& followed = redirect.sandbox("GET /gateway/sign-in");
  EXPECT_EQ(followed.status(), 200);
  EXPECT_EQ(followed.body(), shown.body());
}

TEST(Faults, ErrorComesBeforeOrAfterTheEffect) {
  Wire before(on_exec(R"("error", "status": 503)"));
  EXPECT_EQ(exec(before).json()["error"], "Service Unavailable");
  EXPECT_TRUE(before.ledger().executions.empty());

  Wire after(on_exec(R"("error", "after_effect": true, "body": "<html>")"));
  const auto& peer = exec(after, streaming);
  EXPECT_EQ(peer.status(), 502);
  EXPECT_EQ(peer.raw_body(), "<html>");
  EXPECT_EQ(after.ledger().executions.size(), 1U);
}

TEST(Faults, ThrottleLastsForItsWindow) {
  Wire wire(on_exec(R"("throttle", "for": "5s")"));
  EXPECT_THAT(exec(wire).bytes, HasSubstr("Retry-After: 5\r\n"));
  EXPECT_THAT(exec(wire).bytes, HasSubstr("Retry-After: 2\r\n"));
  EXPECT_EQ(exec(wire).status(), 200);
  EXPECT_EQ(wire.ledger().executions.size(), 1U);
}

TEST(Faults, CutSendsPartOfTheAnnouncedBody) {
  Wire wire(on_exec(R"("cut", "after_bytes": 7)"));
  const auto& peer = exec(wire);
  EXPECT_EQ(peer.raw_body().size(), 7U);
  EXPECT_THAT(peer.bytes, Not(HasSubstr("Content-Length: 7\r")));
  EXPECT_TRUE(peer.closed);
}

TEST(Faults, CutBeyondTheReplyNeverFires) {
  Wire wire(on_exec(R"("cut", "after_bytes": 100000)"));
  EXPECT_EQ(exec(wire).json()["status"], "completed");
  EXPECT_TRUE(wire.ledger().firings.empty());
}

TEST(Faults, CutLeavesAStreamWithoutItsFinalChunk) {
  Wire wire(on_exec(R"("cut", "after_frames": 2)"));
  const auto& peer = exec(wire, streaming);
  EXPECT_THAT(peer.bytes, EndsWith("\"b\\n\"}\n\r\n"));
  EXPECT_TRUE(peer.closed);
}

TEST(Faults, EndEarlyEndsPolitelyWithNoResult) {
  Wire wire(on_exec(R"("end_early")"));
  auto& peer = exec(wire, streaming);
  EXPECT_EQ(peer.body(), "{\"type\":\"stdout\",\"data\":\"a\\n\"}\n");
  EXPECT_THAT(peer.bytes, EndsWith("\r\n0\r\n\r\n"));
  EXPECT_EQ(wire.send(peer, "GET /health").status(), 200);
}

TEST(Faults, StallSaysNothingMoreAndStaysOpen) {
  for (const std::string point : {"", R"(, "after_frames": 1)"}) {
    Wire wire(on_exec(R"("stall")" + point));
    const auto& peer = exec(wire, streaming);
    wire.wait(1h);
    EXPECT_EQ(peer.pieces.size(), point.empty() ? 0U : 2U);
    EXPECT_FALSE(peer.closed);
    EXPECT_EQ(wire.ledger().executions.size(), 1U);
  }
}

TEST(Faults, RechunkChangesOnlyThePieces) {
  Wire plain(on_exec(R"("rechunk", "nth": 2)"));
  Wire split(on_exec(R"("rechunk", "size": 2)"));
  const auto& peer = exec(split);
  EXPECT_EQ(peer.bytes, exec(plain).bytes);
  EXPECT_EQ(peer.pieces.size(), (peer.bytes.size() + 1) / 2);
}

TEST(Faults, RechunkCanJoinTheHeadToTheFirstFrame) {
  Wire wire(R"("faults": [{"on": "vm.exec", "fault": "rechunk", "merge": true, "size": 9999}])");
  EXPECT_THAT(wire.upgrade("/v1/sprites/a/exec?cmd=echo&cmd=hi").pieces.at(0),
              HasSubstr("\r\n\r\n\x82\x04\x01hi\n"));
}

TEST(Faults, ExitMinusOneKillsASandboxProcess) {
  Wire wire(on_exec(R"("exit_minus_one", "keep_bytes": 3)"));
  const auto process = exec(wire).json();
  EXPECT_EQ(process["exitCode"], -1);
  EXPECT_EQ(process["stdout"], "a\nb");

  Wire never(on_exec(R"("exit_minus_one", "ran": false)"));
  EXPECT_EQ(exec(never).json()["exitCode"], -1);
  EXPECT_TRUE(never.ledger().executions.empty());
}

TEST(Faults, RestartClosesEverythingAndForgetsHandles) {
  Wire wire(on_exec(R"("restart", "after_effect": true, "down": "5s")"));
  const auto& bystander = wire.sandbox("GET /health");
  EXPECT_TRUE(exec(wire).closed);
  EXPECT_TRUE(bystander.closed);
  EXPECT_FALSE(wire.connect("sandbox").link);
  wire.wait(2s);
  EXPECT_EQ(wire.sandbox("GET /process/101").status(), 404);
  EXPECT_EQ(wire.ledger().executions.at(0).output, "a\nb\nc\n");
}

TEST(Faults, RefuseFindsAnOpenConnectionDeadToo) {
  Wire wire(on_exec(R"("refuse", "for": "4s")"));
  EXPECT_EQ(exec(wire).closed, Close::reset);
  EXPECT_FALSE(wire.connect("sandbox").link);
  wire.wait(1s);
  EXPECT_EQ(exec(wire).status(), 200);
}

TEST(Faults, AnAddressCountsOnlyMatchingRequests) {
  Wire wire(
      R"("faults": [{"on": "sandbox.exec", "match": "b*", "nth": 2, "times": 2, "fault": "error"}])");
  std::vector<int> statuses;
  for (const std::string command : {"b1", "a", "b2", "a", "b3", "b4"}) {
    statuses.push_back(
        wire.sandbox("POST /process", R"({"command": ")" + command + "\"}").status());
  }
  EXPECT_EQ(statuses, (std::vector{200, 200, 502, 200, 502, 200}));
}

}  // namespace
}  // namespace misfire::test
