// What a client can see of the options that it gives the fake daemon. The answers follow the source
// of dockerd 26.1.
#include <fmt/format.h>

#include "fakes/guest/utilities/archive.hpp"
#include "tests/unit/wire.hpp"

namespace misfire::test {
namespace {

class DockerEngine : public testing::Test {
 protected:
  using Reply = nlohmann::json;

  // `keys` are those of the request's body, without the braces.
  Peer& post(const std::string& path, const std::string& keys = "") {
    return wire_.docker("POST " + path, keys.empty() ? "" : '{' + keys + '}');
  }
  Reply get(const std::string& path) { return wire_.docker("GET " + path).json(); }
  Reply inspect(const std::string& name) { return get("/containers/" + name + "/json"); }

  Peer& create(const std::string& name, const std::string& script, const std::string& keys = "") {
    return post("/containers/create?name=" + name,
                fmt::format(R"("Image": "x", "Tty": true, "Cmd": ["sh", "-c", {}]{}{})",
                            Reply(script).dump(), keys.empty() ? "" : ", ", keys));
  }
  // Returns what it prints in its first second.
  std::string run(const std::string& name, const std::string& script,
                  const std::string& keys = "") {
    EXPECT_EQ(create(name, script, keys).status(), 201);
    EXPECT_EQ(post("/containers/" + name + "/start").status(), 204);
    wire_.wait(1s);
    auto log = wire_.docker("GET /containers/" + name + "/logs?stdout=1").body();
    std::erase(log, '\r');
    return log;
  }

  // Returns all that the build says.
  std::string build(const std::string& query, const std::string& steps) {
    const auto& peer =
        wire_.docker("POST /build?" + query,
                     guest::write_archive({{"Dockerfile", {.mode = 0644}, "FROM x\n" + steps}}));
    wire_.wait(5s);
    return peer.body();
  }

  static std::string refusal(const Peer& peer) {
    return fmt::format("{} {}", peer.status(), peer.json().value("message", ""));
  }

  Wire wire_;
};

TEST_F(DockerEngine, OnlyTheKeysThatWereAskedForDetach) {
  run("app", "cat >/typed", R"("OpenStdin": true)");
  const std::string attach = "/containers/app/attach?stream=1&stdin=1&stdout=1&detachKeys=";
  EXPECT_EQ(post(attach + "ctrl-1").status(), 400);
  EXPECT_EQ(refusal(post("/containers/app/exec", R"("Cmd": ["x"], "DetachKeys": "ab")")),
            "500 Invalid escape keys (ab) provided");
  auto& peer =
      wire_.docker("POST " + attach + "x,y", "", "Connection: Upgrade\r\nUpgrade: tcp\r\n");
  for (const auto* keys : {"\x10\x11x", "xy\nx", "y"}) {
    ASSERT_FALSE(peer.closed);
    peer.link->client_sends(keys);
    wire_.wait(1s);
  }
  EXPECT_TRUE(peer.closed);
  const auto typed = wire_.docker("GET /containers/app/archive?path=/typed").body();
  EXPECT_EQ(guest::read_archive(typed).entries.at(0).content, "\x10\x11xxy\n");
}

TEST_F(DockerEngine, InfoCountsTheImages) {
  const int before = get("/info").value("Images", -1);
  post("/commit?container=box");
  EXPECT_EQ(get("/info")["Images"], before + 1);
  EXPECT_TRUE(get("/info")["ID"].is_string());
}

TEST_F(DockerEngine, InspectFillsInTheLogDriverAndTheRuntime) {
  create("app", "", R"("Runtime": "other", "HostConfig": {"LogConfig": {"Config": {"tag": "t"}}})");
  auto host = inspect("app")["HostConfig"];
  EXPECT_EQ(host["LogConfig"].dump(), R"({"Config":{"tag":"t"},"Type":"json-file"})");
  EXPECT_EQ(host["Runtime"], "runc");
}

TEST_F(DockerEngine, AVolumeDriverMattersOnlyWithAVolume) {
  EXPECT_EQ(create("one", "", R"("HostConfig": {"VolumeDriver": "nfs"})").status(), 201);
  EXPECT_EQ(
      create("two", "", R"("HostConfig": {"VolumeDriver": "nfs", "Binds": ["v:/v"]})").status(),
      501);
}

TEST_F(DockerEngine, FurtherGroupsAreNotModelled) {
  EXPECT_THAT(refusal(create("app", "id", R"("HostConfig": {"GroupAdd": ["9"]})")),
              HasSubstr("does not model the option HostConfig.GroupAdd"));
}

TEST_F(DockerEngine, AnArchiveMayNotLeadOutOfItsFolder) {
  const auto put = [&](const char* name) -> Peer& {
    return wire_.docker("PUT /containers/box/archive?path=/tmp", guest::write_archive({{name}}));
  };
  EXPECT_EQ(refusal(put("./../up")), R"(500 "../up" is outside of "/tmp")");
  EXPECT_EQ(put("../tmp/back").status(), 200);
  EXPECT_EQ(wire_.docker("GET /containers/box/archive?path=/tmp/back").status(), 200);
}

TEST_F(DockerEngine, AnUpdatedRestartPolicyTakesEffect) {
  run("app", "sleep 2; exit 1");
  post("/containers/app/update",
       R"("RestartPolicy": {"Name": "on-failure", "MaximumRetryCount": 2})");
  post("/containers/app/update", R"("RestartPolicy": {"Name": ""})");
  wire_.wait(20s);
  EXPECT_EQ(inspect("app")["RestartCount"], 2);
  create("brief", "", R"("HostConfig": {"AutoRemove": true})");
  EXPECT_EQ(post("/containers/brief/update", R"("RestartPolicy": {"Name": "always"})").status(),
            409);
}

TEST_F(DockerEngine, LimitsAreCheckedAndUpdated) {
  EXPECT_EQ(refusal(create("app", "", R"("HostConfig": {"Memory": 512})")),
            "400 Minimum memory limit allowed is 6MB");
  create("app", "", R"("HostConfig": {"Memory": 10000000, "CpuShares": 2, "CpuQuota": 5000})");
  EXPECT_EQ(post("/containers/app/update", R"("Memory": 20000001)").status(), 409);
  EXPECT_EQ(post("/containers/app/update", R"("NanoCpus": 1000000000)").status(), 409);
  EXPECT_EQ(post("/containers/app/update", R"("Memory": 20000000, "CpuShares": 0)").status(), 200);
  auto host = inspect("app")["HostConfig"];
  EXPECT_EQ(host["Memory"], 20'000'000);
  EXPECT_EQ(host["CpuShares"], 2);
}

TEST_F(DockerEngine, ChangesAreThoseSinceTheImage) {
  run("idle", "which ls; cat /etc/passwd");
  EXPECT_EQ(get("/containers/idle/changes"), nullptr);
  run("first", "mkdir -p /a/b /v; touch /a/b/gone /kept /v/copied");
  post("/commit?container=first&repo=x");
  run("second", "rm -r /a/b; echo 1 >/tmp/new; touch /v/mounted; chmod 600 /etc/group",
      R"("HostConfig": {"Binds": ["data:/v"]})");
  std::string changes;
  for (const auto& change : get("/containers/second/changes"))
    changes += fmt::format("{}{} ", "CAD"[change.at("Kind").get<int>()], change.value("Path", ""));
  EXPECT_EQ(changes, "C/a D/a/b C/etc C/etc/group C/tmp A/tmp/new ");
}

TEST_F(DockerEngine, SizesCountWhatWasWritten) {
  run("app", "printf 12345 >/f; ln /f /g; printf 123 >/v/f",
      R"("HostConfig": {"Binds": ["data:/v"]})");
  EXPECT_EQ(get("/containers/app/json?size=1")["SizeRw"], 5);
  EXPECT_EQ(get("/containers/json?all=1&size=1")[0]["SizeRw"], 5);
  post("/commit?container=app&repo=saved");
  auto usage = get("/system/df");
  EXPECT_EQ(usage["Containers"][0]["SizeRw"], 5);
  EXPECT_EQ(usage["Volumes"][0]["UsageData"].dump(), R"({"RefCount":1,"Size":3})");
  EXPECT_EQ(usage["Images"][0]["SharedSize"], get("/images/x/json")["Size"]);
  EXPECT_EQ(get("/system/df?type=volume")["Containers"], nullptr);
  EXPECT_EQ(post("/containers/prune").json()["SpaceReclaimed"], 5);
  EXPECT_EQ(post("/v1.41/volumes/prune").json()["SpaceReclaimed"], 3);
}

TEST_F(DockerEngine, AnImportedImageHasTheArchivesFilesAndNoCommand) {
  const auto archive = guest::write_archive({{"srv/note", {.mode = 0644}, "hello\n"}});
  const std::string import = "POST /images/create?fromSrc=-&repo=x&changes=ENV%20A=b";
  EXPECT_EQ(refusal(wire_.docker(import, archive.substr(0, 515))), "500 unexpected EOF");
  auto reply = wire_.docker(import, archive).json();
  EXPECT_EQ(reply["status"], get("/images/x/json")["Id"]);
  EXPECT_EQ(wire_.ledger().resources.back().name, "x:latest");
  EXPECT_EQ(run("app", "cat /srv/note; echo $A"), "hello\nb\n");
  EXPECT_EQ(refusal(post("/containers/create", R"("Image": "x")")), "400 no command specified");
}

TEST_F(DockerEngine, AddressesComeFromTheRangeOfEachFamily) {
  post("/networks/create", R"("Name": "n", "EnableIPv6": true, "IPAM": {"Config": [
      {"Subnet": "fd00:1::/64"},
      {"Subnet": "10.5.0.0/16", "IPRange": "10.5.7.0/24", "AuxiliaryAddresses": {"a": "10.5.7.1"}}]})");
  run("app", "sleep 9", R"("HostConfig": {"NetworkMode": "n"})");
  auto endpoint = inspect("app")["NetworkSettings"]["Networks"]["n"];
  EXPECT_EQ(endpoint["Gateway"], "10.5.7.0");
  EXPECT_EQ(endpoint["IPAddress"], "10.5.7.2");
  EXPECT_EQ(endpoint["GlobalIPv6Address"], "fd00:1::2");
  EXPECT_EQ(get("/networks/n")["IPAM"]["Config"][1].dump(), R"({"Subnet":"fd00:1::/64"})");
  const auto connect = [&](const char* address) {
    return post(
               "/networks/n/connect",
               fmt::format(
                   R"("Container": "box", "EndpointConfig": {{"IPAMConfig": {{"IPv6Address": "{}"}}}})",
                   address))
        .status();
  };
  EXPECT_EQ(connect("10.5.0.9"), 400);
  EXPECT_EQ(connect("fd00:2::9"), 400);
  EXPECT_EQ(connect("fd00:1::2"), 403);
  EXPECT_EQ(connect("fd00:1::9"), 200);
}

TEST_F(DockerEngine, APoolMustHoldTogether) {
  for (const auto& [pool, why] :
       {std::pair{R"({"Subnet": "10.5.0.1/16"})", "it should be 10.5.0.0/16"},
        {R"({"Subnet": "10.5.0.0/33"})", "invalid CIDR block notation"},
        {R"({"Subnet": "10.5.0.0/16", "IPRange": "10.6.0.0/24"})", "doesn't contain ip-range"},
        {R"({"Subnet": "10.5.0.0/16", "Gateway": "10.6.0.1"})", "doesn't contain this address"},
        {R"({"Subnet": "10.5.0.0/16", "Gateway": "fd00::1"})", "is an IPv4 block"}}) {
    EXPECT_THAT(refusal(post("/networks/create",
                             fmt::format(R"("Name": "n", "IPAM": {{"Config": [{}]}})", pool))),
                EndsWith(why));
  }
}

TEST_F(DockerEngine, AFixedAddressNeedsASubnetThatTheClientChose) {
  post("/networks/create", R"("Name": "n")");
  EXPECT_THAT(
      refusal(create(
          "app", "",
          R"("NetworkingConfig": {"EndpointsConfig": {"n": {"IPAMConfig": {"IPv4Address": "172.18.0.9"}}}})")),
      EndsWith("networks with user configured subnets"));
}

TEST_F(DockerEngine, InspectShowsWhatAnEndpointWasGiven) {
  EXPECT_EQ(create("app", "", R"("MacAddress": "02:00")").status(), 400);
  run("app", "sleep 9",
      R"("MacAddress": "02:00:00:00:00:0A", "NetworkingConfig": {"EndpointsConfig": {
      "bridge": {"Links": ["a:b"], "DriverOpts": {"k": "v"},
                 "IPAMConfig": {"LinkLocalIPs": ["169.254.0.3"]}}}})");
  auto endpoint = inspect("app")["NetworkSettings"]["Networks"]["bridge"];
  EXPECT_EQ(endpoint["MacAddress"], "02:00:00:00:00:0a");
  EXPECT_EQ(endpoint["Links"][0], "a:b");
  EXPECT_EQ(endpoint["DriverOpts"]["k"], "v");
  EXPECT_EQ(endpoint["IPAMConfig"].dump(), R"({"LinkLocalIPs":["169.254.0.3"]})");
  wire_.wait(9s);
  EXPECT_EQ(inspect("app")["NetworkSettings"]["MacAddress"], "");
}

TEST_F(DockerEngine, ALinkGivesVariablesAndANameUntilItIsRemoved) {
  const std::string linked = R"("Env": ["MY_DB_ENV_B=own"], "HostConfig": {"Links": ["db:my-db"]})";
  EXPECT_EQ(create("web", "", linked).status(), 400);
  run("db", "sleep 9", R"("Hostname": "h", "Env": ["A=1", "B=2", "PATH=/bin"],
      "ExposedPorts": {"7/tcp": {}, "8/tcp": {}, "9/tcp": {}})");
  EXPECT_EQ(run("web",
                "env | grep ^MY_DB | grep -v _PORT_ | sort; echo $MY_DB_PORT_8_TCP_PORT "
                "$MY_DB_PORT_7_TCP_PORT_END; grep db /etc/hosts; sleep 99",
                linked),
            "MY_DB_ENV_A=1\nMY_DB_ENV_B=own\nMY_DB_NAME=/web/my-db\nMY_DB_PORT=tcp://172.17.0.3:7\n"
            "8 9\n172.17.0.3\tmy-db h db\n");
  const std::string exec =
      post("/containers/web/exec", R"("Cmd": ["printenv", "MY_DB_ENV_A"], "AttachStdout": true)")
          .json()["Id"];
  EXPECT_EQ(post("/exec/" + exec + "/start", R"("Tty": true)").body(), "1\n");
  EXPECT_EQ(inspect("web")["HostConfig"]["Links"].dump(), R"(["/db:/web/my-db"])");
  EXPECT_EQ(get("/containers/json")[1]["Names"].dump(), R"(["/db","/web/my-db"])");
  wire_.wait(99s);
  EXPECT_EQ(refusal(post("/containers/web/start")),
            "500 Cannot link to a non running container: /db AS /web/my-db");
  EXPECT_EQ(wire_.docker("DELETE /containers/web/my-db?link=1").status(), 204);
  EXPECT_EQ(post("/containers/web/start").status(), 204);
}

TEST_F(DockerEngine, ExtraHostsAreInTheContainerAndNotInItsImage) {
  EXPECT_EQ(create("app", "", R"("HostConfig": {"ExtraHosts": ["a:b"]})").status(), 400);
  EXPECT_EQ(
      run("app", "tail -n 3 /etc/hosts",
          R"("Hostname": "h", "HostConfig": {"ExtraHosts": ["a:fd00::1", "b:host-gateway"]})"),
      "fd00::1\ta\n172.17.0.1\tb\n172.17.0.3\th\n");
  post("/commit?container=app&repo=x");
  EXPECT_EQ(run("next", "grep -s fd00 /etc/hosts"), "");
}

TEST_F(DockerEngine, ABuildReusesOnlyTheStepsOfItsCacheSources) {
  build("t=first", "RUN touch /a\nRUN touch /b");
  EXPECT_THAT(build(R"(cachefrom=["absent","first"])", "RUN touch /a"), HasSubstr("Using cache"));
  EXPECT_THAT(build("cachefrom=[]", "RUN touch /a"), HasSubstr("Using cache"));
  EXPECT_THAT(build(R"(cachefrom=["absent"])", "RUN touch /a"), HasSubstr("Running in"));
}

TEST_F(DockerEngine, ABuildsStepsHaveItsHostsAndItsNetwork) {
  EXPECT_THAT(build("extrahosts=mirror:10.0.0.7", "RUN grep mirror /etc/hosts"),
              HasSubstr("10.0.0.7"));
  EXPECT_THAT(build("networkmode=absent", "RUN true"), HasSubstr("network absent not found"));
  EXPECT_THAT(build("networkmode=none", "RUN true"), HasSubstr("does not model"));
}

TEST_F(DockerEngine, AnOlderApiCountsTheContainersOwnNamesAsAliases) {
  post("/networks/create", R"("Name": "n")");
  const std::string id =
      create("app", "", R"("Hostname": "h", "HostConfig": {"NetworkMode": "n"})").json()["Id"];
  EXPECT_EQ(inspect("app")["NetworkSettings"]["Networks"]["n"]["Aliases"], nullptr);
  EXPECT_EQ(get("/v1.44/containers/app/json")["NetworkSettings"]["Networks"]["n"]["Aliases"],
            Reply::array({id.substr(0, 12), "h"}));
}

TEST_F(DockerEngine, InspectShowsABindMountsPropagation) {
  create("app", "", R"("HostConfig": {"Binds": ["/misfire-absent:/a:ro,rshared"], "Mounts": [
      {"Type": "bind", "Source": "/misfire-absent", "Target": "/b",
       "BindOptions": {"CreateMountpoint": true, "Propagation": "slave"}}]})");
  EXPECT_EQ(inspect("app")["Mounts"][0]["Propagation"], "rshared");
  EXPECT_EQ(inspect("app")["Mounts"][1]["Propagation"], "slave");
}

TEST_F(DockerEngine, ThereIsNoSwarmToLeave) {
  EXPECT_EQ(refusal(post("/swarm/leave?force=1")), "503 This node is not part of a swarm");
}

}  // namespace
}  // namespace misfire::test
