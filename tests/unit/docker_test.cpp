// The fake daemon's state rules.
#include "tests/unit/wire.hpp"

namespace misfire::test {
namespace {

using namespace std::string_literals;

constexpr const char* job =
    R"("world": {"commands": [{"match": "job", "stdout": ["a\n", "b\n"], "exit": 3, "takes": "2s"}]})";
constexpr const char* upgrade = "Connection: Upgrade\r\nUpgrade: tcp\r\n";
const auto frame_a = "\1\0\0\0\0\0\0\2a\n"s;
const auto frame_b = "\1\0\0\0\0\0\0\2b\n"s;

Peer& create(Wire& wire, const std::string& host_config = "{}") {
  return wire.docker("POST /v1.41/containers/create?name=c1",
                     R"({"Image": "x", "Cmd": ["job"], "HostConfig": )" + host_config + "}");
}

std::string create_exec(Wire& wire) {
  return wire.docker("POST /containers/box/exec", R"({"Cmd": ["job"], "AttachStdout": true})")
      .json()["Id"];
}

TEST(Docker, StartOnAnExitedContainerRunsItAgain) {
  Wire wire(job);
  create(wire);
  EXPECT_EQ(wire.docker("POST /containers/c1/start").status(), 204);
  EXPECT_EQ(wire.docker("POST /containers/c1/start").status(), 304);
  wire.wait(2s);
  EXPECT_EQ(wire.docker("POST /containers/c1/start").status(), 204);
  wire.wait(2s);
  EXPECT_EQ(wire.docker("GET /containers/c1/logs?stdout=1").body(),
            frame_a + frame_b + frame_a + frame_b);
}

TEST(Docker, NamesConflictUntilRemoved) {
  Wire wire(job);
  const std::string id = create(wire).json()["Id"];
  EXPECT_THAT(create(wire).json()["message"], HasSubstr("already in use by container \"" + id));
  EXPECT_EQ(wire.docker("DELETE /containers/" + id.substr(0, 12)).status(), 204);
  EXPECT_EQ(create(wire).status(), 201);
}

TEST(Docker, WaitSendsItsHeadAtOnceAndCallsNeverStartedZero) {
  Wire wire(job);
  create(wire);
  EXPECT_EQ(wire.docker("POST /containers/c1/wait").json()["StatusCode"], 0);
  const auto& next = wire.docker("POST /containers/c1/wait?condition=next-exit");
  EXPECT_EQ(next.status(), 200);
  wire.docker("POST /containers/c1/start");
  wire.wait(2s);
  EXPECT_EQ(next.json()["StatusCode"], 3);
}

TEST(Docker, AttachSurvivesAHalfCloseAndAutoRemoveFollows) {
  Wire wire(job);
  create(wire, R"({"AutoRemove": true})");
  const auto& attached = wire.docker("POST /containers/c1/attach?stream=1&stdout=1", "", upgrade);
  attached.link->client_closes(Close::half);
  wire.docker("POST /containers/c1/start");
  wire.wait(2s);
  EXPECT_THAT(attached.bytes, StartsWith("HTTP/1.1 101 UPGRADED\r\n"));
  EXPECT_EQ(attached.body(), frame_a + frame_b);
  EXPECT_EQ(wire.docker("GET /containers/c1/logs?stdout=1").status(), 409);
  wire.wait(1s);
  EXPECT_EQ(wire.docker("GET /containers/c1/json").status(), 404);
}

TEST(Docker, StopKillAndRemoveFollowTheState) {
  Wire wire;
  EXPECT_EQ(wire.docker("DELETE /containers/box").status(), 409);
  const auto& stop = wire.docker("POST /containers/box/stop?t=4");
  wire.wait(3s);
  EXPECT_EQ(stop.status(), 0);
  wire.wait(1s);
  EXPECT_EQ(stop.status(), 204);
  EXPECT_EQ(wire.docker("GET /containers/box/json").json()["State"]["ExitCode"], 137);
  EXPECT_EQ(wire.docker("POST /containers/box/stop").status(), 304);
  EXPECT_EQ(wire.docker("POST /containers/box/kill").status(), 409);
  EXPECT_EQ(wire.docker("POST /containers/box/exec", R"({"Cmd": ["x"]})").status(), 409);
}

TEST(Docker, ListFiltersByUnanchoredName) {
  Wire wire(
      R"("world": {"containers": [{"name": "box"}, {"name": "sandbox"}, {"name": "old", "running": false}]})");
  EXPECT_EQ(wire.docker("GET /containers/json").json().size(), 2U);
  EXPECT_EQ(wire.docker("GET /containers/json?all=True").json().size(), 3U);
  EXPECT_EQ(wire.docker(R"(GET /containers/json?filters={"name":["box"]})").json().size(), 2U);
  EXPECT_EQ(wire.docker(R"(GET /containers/json?filters={"name":{"^/box$":true}})").json().size(),
            1U);
}

TEST(Docker, AnExecRunsOnceAndSaysSoOnStdout) {
  Wire wire(job);
  const auto start = "POST /exec/" + create_exec(wire) + "/start";
  wire.docker(start, "{}", upgrade);
  const auto& again = wire.docker(start, "{}", upgrade);
  EXPECT_EQ(again.status(), 101);
  EXPECT_THAT(again.body(), EndsWith("is already running\r\n"));
  EXPECT_EQ(wire.docker(start, R"({"Detach": true})").status(), 409);
  EXPECT_EQ(wire.ledger().executions.size(), 1U);
}

TEST(Docker, AnExecThatWritesToAGoneClientReads126AndRunsOn) {
  Wire wire(job);
  const auto id = create_exec(wire);
  wire.docker("POST /exec/" + id + "/start", "{}", upgrade).link->client_closes(Close::fin);
  EXPECT_TRUE(wire.docker("GET /exec/" + id + "/json").json()["ExitCode"].is_null());
  wire.wait(1s);
  EXPECT_EQ(wire.docker("GET /exec/" + id + "/json").json()["ExitCode"], 126);
  EXPECT_FALSE(wire.ledger().executions.at(0).end);
}

TEST(Docker, ARestartKillsExecIdsAndStopsContainersUnlessLiveRestored) {
  for (const std::string live : {"true", "false"}) {
    Wire wire(R"("faults": [{"on": "docker", "at": "1s", "fault": "restart", "live_restore": )" +
              live + "}]");
    const auto id = create_exec(wire);
    wire.wait(20s);
    EXPECT_EQ(wire.docker("GET /exec/" + id + "/json").status(), 404);
    EXPECT_EQ(wire.docker("GET /containers/box/json").json()["State"]["Running"], live == "true");
  }
}

TEST(Docker, AContainerThatExitsWhileTheDaemonIsDownLosesItsLateOutput) {
  Wire wire(job + R"(, "faults": [{"on": "docker", "at": "1500ms", "fault": "restart"}])"s);
  create(wire);
  wire.docker("POST /containers/c1/start");
  wire.wait(20s);
  EXPECT_EQ(wire.docker("POST /containers/c1/wait").json()["StatusCode"], 3);
  EXPECT_EQ(wire.docker("GET /containers/c1/logs?stdout=1").body(), frame_a);
  EXPECT_EQ(wire.ledger().silent_losses.size(), 1U);
}

TEST(Docker, ARouteThatIsNotModelledIsNamedAndProvesNothing) {
  Wire wire;
  EXPECT_EQ(wire.docker("GET /v1.99/version").status(), 400);
  EXPECT_TRUE(wire.ledger().inconclusive_reasons.empty());
  EXPECT_THAT(wire.docker("GET /swarm").json()["message"], HasSubstr("does not model GET /swarm"));
  EXPECT_EQ(wire.ledger().inconclusive_reasons.size(), 1U);
}

}  // namespace
}  // namespace misfire::test
