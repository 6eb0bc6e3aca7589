// `docker` inside a VM.
#include <algorithm>

#include "fakes/guest/rules/command.hpp"
#include "tests/unit/wire.hpp"

namespace misfire::test {
namespace {

class VmDocker : public testing::Test {
 protected:
  // Both streams.
  std::string said(const std::string& script, Duration timeout = 30s) {
    std::string encoded;
    for (const unsigned char c : "exec 2>&1; " + script) {
      encoded += {'%', "0123456789abcdef"[c / 16], "0123456789abcdef"[c % 16]};
    }
    const auto index = wire.ledger().executions.size();
    wire.upgrade("/v1/sprites/any/exec?cmd=bash&cmd=-c&cmd=" + encoded);
    wire.wait(timeout);
    return wire.ledger().executions.at(index).output;
  }

  // Those that are assumed to have side effects.
  Words effects() {
    Words commands;
    for (const auto& program : wire.ledger().programs) {
      if (program.side_effects) commands.push_back(program.command);
    }
    return commands;
  }

  Wire wire{R"("world": {"missing_images": ["rare*"], "containers": [
      {"name": "app-web-1", "service": "web", "image": "nginx:1", "files": {"/f": "in\n"}, "logs": "a\nb\n"},
      {"name": "app-db-1", "service": "db", "running": false}]})"};
};

TEST_F(VmDocker, PsListsInColumnsOrByATemplate) {
  EXPECT_EQ(
      said("docker ps | cut -c16-"),
      "IMAGE     COMMAND            CREATED             STATUS                  PORTS     NAMES\n"
      "nginx:1   \"sleep infinity\"   About an hour ago   Up Less than a second             "
      "app-web-1\n");
  EXPECT_EQ(said("docker container ls -a --format '{{.Names}}:{{.State}}'"),
            "app-db-1:created\napp-web-1:running\n");
  EXPECT_EQ(said(R"(docker ps -af name=db --format '{{.Label "com.docker.compose.service"}}')"),
            "db\n");
  EXPECT_EQ(nlohmann::json::parse(said("docker ps --format json"))["Image"], "nginx:1");
}

TEST_F(VmDocker, ExecCarriesPipesAndTheExitCode) {
  EXPECT_EQ(
      said("echo x | docker exec -i app-web-1 sh -c 'cat > /g; exit 3'; echo $?;"
           "echo y | docker exec app-web-1 cat; docker exec -w / app-web-1 cat f g | wc -l;"
           "A=1 docker exec -e A -e B=2 -u user app-web-1 sh -c 'echo $A$B $(whoami)'; ls /g"),
      "3\n2\n12 user\nls: cannot access '/g': No such file or directory\n");
  EXPECT_EQ(said("docker exec -t app-web-1 echo x; docker exec -it app-web-1 true"),
            "x\r\nthe input device is not a TTY\n");
  EXPECT_EQ(said("docker exec gone true"), "Error response from daemon: No such container: gone\n");
}

TEST_F(VmDocker, AProgramInAContainerIsAFactEachTimeItStarts) {
  said(
      "docker compose exec -T web ./migrate; docker run --rm x ./migrate; docker restart -t0 "
      "app-web-1");
  EXPECT_EQ(effects(), (Words{"./migrate", "./migrate"}));
}

TEST_F(VmDocker, AContainerGoesThroughItsLife) {
  EXPECT_EQ(said("docker run -d --name job x sh -c 'echo hi; sleep 100' | wc -c; sleep 1;"
                 "docker rm job | cut -c1-65; docker stop job; date +%T;"
                 "docker inspect -f '{{.State.Status}} {{.State.ExitCode}}' job; docker start job;"
                 "sleep 1; docker kill job; docker wait job; docker logs job; docker rm job;"
                 "docker inspect job; echo $?")
                .substr(0, 68),
            "65\nError response from daemon: You cannot remove a running container");
  EXPECT_THAT(wire.ledger().executions.back().output,
              EndsWith("\njob\n00:00:11\nexited 137\njob\njob\n137\nhi\nhi\njob\n[]\n"
                       "Error: No such object: job\n1\n"));
  EXPECT_TRUE(wire.ledger().resources.back().removed);
}

TEST_F(VmDocker, RunStaysAttached) {
  EXPECT_EQ(
      said("seq 3 | docker run -i --rm x sh -c 'wc -l; exit 4'; echo $?; docker ps -aq | wc -l"),
      "3\n4\n2\n");
  EXPECT_EQ(said("timeout 1 docker run x sh -c 'trap \"echo bye; exit\" TERM; sleep 9 & wait'"),
            "bye\n");
  EXPECT_THAT(said("docker run --name app-db-1 x true; echo $?"), EndsWith("that name..\n125\n"));
}

TEST_F(VmDocker, LogsCanBeFollowedToTheEnd) {
  EXPECT_EQ(said("docker logs --tail 1 app-web-1; id=$(docker run -d x sh -c 'sleep 5; echo late');"
                 "docker logs -f $id; date +%T; docker compose logs -n1 web"),
            "b\nlate\n00:00:05\napp-web-1  | b\n");
}

TEST_F(VmDocker, ImagesArePulledAndListed) {
  EXPECT_EQ(said("docker images -q rare; docker pull -q rare; docker images -q rare | wc -c;"
                 "docker images --format '{{.Repository}}:{{.Tag}}'"),
            "docker.io/library/rare:latest\n13\nbusybox:latest\nnginx:1\nrare:latest\n");
}

TEST_F(VmDocker, TheDaemonDescribesItself) {
  EXPECT_EQ(said("docker info -f '{{.Containers}} {{json .Swarm.LocalNodeState}}';"
                 "docker version -f '{{.Server.Version}}'; docker-compose version --short"),
            "2 \"inactive\"\n20.10.24\n2.24.7\n");
}

TEST_F(VmDocker, CpGoesBothWays) {
  EXPECT_EQ(
      said("mkdir -p /s/t; echo x > /s/t/f; docker cp /s app-web-1:/tmp; docker cp /s/. "
           "app-web-1:/tmp;"
           "docker exec app-web-1 cat /tmp/s/t/f /tmp/t/f; docker cp app-web-1:/f /g; cat /g"),
      "x\nx\nin\n");
}

TEST_F(VmDocker, ComposeActsOnTheScenariosContainers) {
  const std::string states = "docker compose ps -a --format '{{.Service}}={{.State}}' | xargs";
  EXPECT_EQ(said("docker compose -f x.yml up -d;" + states),
            " Container app-web-1  Running\n Container app-db-1  Starting\n"
            " Container app-db-1  Started\ndb=running web=running\n");
  EXPECT_EQ(said("docker-compose stop db 2>/dev/null; docker compose exec db true;" + states),
            "service \"db\" is not running\ndb=exited web=running\n");
  EXPECT_EQ(said("docker compose rm -f 2>/dev/null;" + states), "web=running\n");
  EXPECT_EQ(said("docker compose exec -T web rm /f; docker compose down 2>/dev/null;" + states),
            "\n");
  EXPECT_EQ(
      said("docker compose up -d web 2>/dev/null; docker compose exec -T web cat /f;" + states),
      "in\nweb=running\n");
  EXPECT_EQ(effects(), Words{});
}

TEST_F(VmDocker, WhatIsNotModelledIsOpaqueUnlessItReadsAContainer) {
  said("docker build .; docker run -v /a:/b x true; docker compose up -d other");
  EXPECT_EQ(effects(),
            (Words{"docker build .", "docker run -v /a:/b x true", "docker compose up -d other"}));
  EXPECT_TRUE(wire.ledger().inconclusive_reasons.empty());
  said("docker ps --size");
  EXPECT_THAT(texts_of(wire.ledger().inconclusive_reasons),
              testing::ElementsAre(HasSubstr("docker's option --size")));
}

}  // namespace
}  // namespace misfire::test
