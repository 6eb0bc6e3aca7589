// The fake VM on the wire, and the guest that all fakes share.
#include "fakes/guest/rules/command.hpp"
#include "harness/base/big_endian.hpp"
#include "tests/unit/wire.hpp"

namespace misfire::test {
namespace {

using namespace std::string_literals;

const auto close_frame = "\x88\x02\x03\xe8"s;
const auto exit_zero = "\x82\x02\x03\x00"s;

Peer& sprite_exec(Wire& wire, std::string_view line) {
  std::string command(line);
  std::ranges::replace(command, ' ', '+');
  return wire.upgrade("/v1/sprites/any/exec?stdin=true&cmd=sh&cmd=-c&cmd=" + command);
}

std::string losing(const std::string& style) {
  return R"("world": {"files": {"/h": "1\n2\n3\n4\n"}, "vm": {"style": ")" + style +
         R"("}}, "faults": [{"on": "vm.exec", "fault": "exit_minus_one", "keep_bytes": 4}])";
}

TEST(Sprites, SendsOutputThenTheExitByteThenAClose) {
  Wire wire;
  const auto& peer = sprite_exec(wire, "echo a b");
  wire.wait(5s);
  EXPECT_THAT(peer.bytes, HasSubstr("Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
  EXPECT_EQ(peer.body(),
            "\x82\x05\x01"
            "a b\n" +
                exit_zero + close_frame);
}

TEST(Sprites, CarriesFragmentedInputAndAnswersPings) {
  Wire wire;
  const auto& peer = sprite_exec(wire, "cat");
  peer.link->client_sends(client_frame(0x02, "\0h"s) + client_frame(0x89, "p") +
                          client_frame(0x80, "i") + client_frame(0x82, "\4"));
  wire.wait(5s);
  EXPECT_EQ(peer.body(), "\x8a\x01p\x82\x03\x01hi" + exit_zero + close_frame);
}

std::string envelope(char flag, const std::string& json) {
  return flag + to_big_endian(json.size(), 4) + json;
}

TEST(E2b, SendsKeepalivesOnlyWhileQuietAndKillsTheCommandAtItsDeadline) {
  Wire wire(R"("world": {"commands": [{"match": "job", "stdout": ["a", "b"], "takes": "30s"}]})");
  const auto& peer = wire.send(wire.connect("vm"), "POST /process.Process/Start",
                               envelope(0, R"({"process": {"cmd": "job"}})"),
                               "Content-Type: application/connect+json\r\nE2b-Sandbox-Id: a\r\n"
                               "Keepalive-Ping-Interval: 10\r\nConnect-Timeout-Ms: 24000\r\n");
  wire.wait(1min);
  const auto* expired =
      R"({"error":{"code":"deadline_exceeded","message":"context deadline exceeded"}})";
  EXPECT_EQ(peer.body(), envelope(0, R"({"event":{"start":{"pid":101}}})") +
                             envelope(0, R"({"event":{"keepalive":{}}})") +
                             envelope(0, R"({"event":{"data":{"stdout":"YQ=="}}})") +
                             envelope(2, expired));
  EXPECT_EQ(wire.ledger().executions.at(0).end->stamp.at, 24s);
}

TEST(E2b, NamesTheUserInVariablesAndTheSignalInAStatus) {
  Wire wire;
  const auto& peer = wire.send(wire.connect("vm"), "POST /process.Process/Start",
                               envelope(0, R"({"process": {"cmd": "sh", "args":
                                   ["-c", "printf $USER$LOGNAME; kill -INT $$; sleep 1"]}})"),
                               "Content-Type: application/connect+json\r\nE2b-Sandbox-Id: a\r\n");
  wire.wait(1min);
  EXPECT_THAT(peer.body(), HasSubstr(R"("stdout":"dXNlcnVzZXI=")"));  // "useruser"
  EXPECT_THAT(peer.body(), HasSubstr(R"("status":"signal: interrupt")"));
}

TEST(Kubernetes, TakesTheNewestSubprotocolAndSendsOnlyTheStreamsAskedFor) {
  Wire wire;
  const auto& peer =
      wire.upgrade("/api/v1/namespaces/a/pods/b/exec?command=echo&command=hi&stderr=True",
                   "Sec-WebSocket-Protocol: v4.channel.k8s.io, v5.channel.k8s.io\r\n");
  EXPECT_THAT(peer.bytes, HasSubstr("Sec-WebSocket-Protocol: v5.channel.k8s.io\r\n"));
  EXPECT_EQ(peer.body(),
            "\x82\x23\x03"
            R"({"metadata":{},"status":"Success"})" +
                close_frame);
}

TEST(Vm, EachStyleShowsALostTransportInItsOwnWay) {
  const auto half =
      "\x82\x05\x01"
      "1\n2\n"s;
  const std::map<std::string, std::string> expected{{"modal", half + close_frame},
                                                    {"sail", close_frame},
                                                    {"e2b", half},
                                                    {"local",
                                                     "\x82\x09\x01"
                                                     "1\n2\n3\n4\n" +
                                                         exit_zero + close_frame}};
  for (const auto& [style, frames] : expected) {
    Wire wire(losing(style));
    const auto& peer = sprite_exec(wire, "cat /h");
    wire.wait(10s);  // For the server's close frame, and then the client's.
    EXPECT_EQ(peer.body(), frames) << style;
    EXPECT_TRUE(peer.closed);
  }
}

TEST(Vm, DockerReadsGoToItsOwnDaemonAndFailWhileThatRestarts) {
  Wire wire(
      R"("world": {"containers": [{"name": "app-1", "service": "web", "files": {"/f": "in\n"}, "logs": "up\n"}]},
               "faults": [{"on": "vm", "at": "1s", "fault": "restart", "service": "docker"}])");
  const auto printed = [&](const char* command) {
    sprite_exec(wire, command);
    return wire.ledger().executions.back().output;
  };
  EXPECT_EQ(printed("sudo docker compose -f x.yml ps -a -q web").size(), 65U);
  EXPECT_EQ(printed("docker compose ps -q db"), "");
  EXPECT_EQ(printed("docker exec app-1 cat /f"), "in\n");
  EXPECT_EQ(printed("docker logs app-1"), "up\n");
  wire.wait(1s);
  EXPECT_THAT(sprite_exec(wire, "docker logs app-1").body(),
              HasSubstr("Cannot connect to the Docker daemon"));
  EXPECT_EQ(wire.docker("GET /_ping").status(), 200);
  wire.wait(20s);
  EXPECT_THAT(sprite_exec(wire, "docker exec app-1 cat /f").body(), HasSubstr("is not running"));
}

TEST(Guest, WrappersArePeeledOff) {
  EXPECT_EQ(
      parse_command({"sudo", "-u", "app", "/bin/bash", "-l", "-c", "sudo sh -c 'cat \"a b\"'"})
          .words,
      (Words{"cat", "a b"}));
  EXPECT_EQ(parse_command({"bash", "-lc", "sudo ./a && ./b"}).text, "./a && ./b");
  EXPECT_EQ(parse_command({"bash", "script.sh"}).text, "bash script.sh");
}

TEST(Guest, FollowingNothingNeverEnds) {
  Wire wire;
  const auto& peer = sprite_exec(wire, "tail -f /dev/null");
  wire.wait(1h);
  EXPECT_FALSE(peer.closed);
}

TEST(Guest, OnlyOpaqueProgramsOfALineAreTakenToHaveSideEffects) {
  Wire wire;
  for (const char* command : {"echo 'a>b'", "true;./migrate.sh", "cat $(./x)"})
    sprite_exec(wire, command);
  std::vector<std::string> with_side_effects;
  for (const auto& program : wire.ledger().programs) {
    if (program.side_effects) with_side_effects.push_back(program.command);
  }
  EXPECT_EQ(with_side_effects, (Words{"./migrate.sh", "./x"}));
}

}  // namespace
}  // namespace misfire::test
