// What a fake may count on, whichever guest it has.
#include <gmock/gmock.h>

#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/snapshot.hpp"
#include "fakes/guest/kernel/storage.hpp"
#include "fakes/guest/process.hpp"
#include "fakes/guest/real/images.hpp"
#include "harness/base/input_error.hpp"
#include "harness/clients/run/jails.hpp"
#include "harness/history/ledger.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class GuestContract : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "model") return;
    try {
      check_that_jails_work();
    } catch (const InputError& error) {
      if (std::getenv("CI") != nullptr) FAIL() << error.what();
      GTEST_SKIP() << "SKIPPED because " << error.what();
    }
    spec.make_jail = make_jail;
    spec.images = {guest::machine_image()};
  }
  void TearDown() override { EXPECT_THAT(texts_of(ledger.inconclusive_reasons), ElementsAre()); }

  const Guest& box() { return box_ ? *box_ : box_.emplace(world, spec, GuestSetup{"test", "box"}); }
  void let_pass(Duration time) {
    const auto until = world.now() + time;
    while (world.scheduler().next_due().value_or(Duration::max()) <= until)
      world.scheduler().run_next();
    world.scheduler().advance_towards(until);
  }
  ProcessPtr start(const std::string& script, LaunchSpec launch = {}, ProcessOrigin origin = {}) {
    launch.argv = {"bash", "-c", script};
    origin.recorded = true;
    auto process = Process::start(box(), origin, std::move(launch));
    let_pass(0s);
    return process;
  }
  // Its output, its errors and its exit code.
  std::string run(const std::string& script, LaunchSpec launch = {}) {
    const auto process = start(script, std::move(launch));
    let_pass(1h);
    return process->text(Channel::out) + process->text(Channel::err) +
           (process->running() ? "running" : std::to_string(process->exit_code()));
  }
  static auto seconds_of(const ProcessPtr& process) {
    return (process->ended().value_or(0s) - process->started()) / 1s;
  }

  GuestSpec spec;
  Ledger ledger;
  WorldView world{ledger, {}};

 private:
  std::optional<Guest> box_;
};

TEST_P(GuestContract, OutputErrorsAndExitCodeAreKeptApart) {
  const auto process = start("echo out; echo err >&2; exit 3");
  EXPECT_EQ(process->text(Channel::out), "out\n");
  EXPECT_EQ(process->text(Channel::err), "err\n");
  EXPECT_EQ(process->exit_code(), 3);
  EXPECT_EQ(ledger.executions.at(0).output, "out\n");
  EXPECT_EQ(ledger.executions.at(0).end->cause, Cause::itself);
}

TEST_P(GuestContract, TimeIsSimulated) {
  const auto process = start("date +%FT%T; sleep 600; date +%FT%T");
  let_pass(599s);
  EXPECT_EQ(process->text(Channel::out), "2026-01-01T00:00:00\n");
  let_pass(2s);
  EXPECT_EQ(process->text(Channel::out), "2026-01-01T00:00:00\n2026-01-01T00:10:00\n");
  EXPECT_EQ(run("echo > /tmp/f; sleep 60; stat -c %Y /tmp/f"), "1767226201\n0");
}

TEST_P(GuestContract, ACommandHasItsPidFolderUserAndVariables) {
  EXPECT_EQ(run("echo $$ $PWD $(id -u) $(whoami) $HOME $A $(hostname)",
                {.folder = "/tmp", .environment = {{"A", "b"}}, .user = "user"}),
            "101 /tmp 1000 user /home/user b box\n0");
}

TEST_P(GuestContract, AUserWritesOnlyWhereItMayUnlessItUsesSudo) {
  EXPECT_THAT(run("echo > /etc/f", {.user = "user"}), HasSubstr("Permission denied"));
  EXPECT_EQ(run("touch ~/f; sudo touch /etc/f; stat -c %U ~/f /etc/f", {.user = "user"}),
            "user\nroot\n0");
  EXPECT_EQ(box().files().status("/home/user/f")->uid, 1000);
}

TEST_P(GuestContract, InputArrivesAsItIsSent) {
  const auto process = start("read a; echo got $a; wc -c", {.has_input = true});
  process->write_stdin("one\n");
  let_pass(1s);
  EXPECT_EQ(process->text(Channel::out), "got one\n");
  process->write_stdin(std::string(1'000'000, 'x'));
  process->close_stdin();
  let_pass(1s);
  EXPECT_EQ(process->text(Channel::out), "got one\n1000000\n");
}

TEST_P(GuestContract, ATerminalEchoesAndInterrupts) {
  const auto process = start("test -t 0 && read a && echo got $a && sleep 100", {.tty = true});
  process->write_stdin("one\n");
  let_pass(1s);
  EXPECT_EQ(process->text(Channel::out), "one\r\ngot one\r\n");
  process->write_stdin("\3");
  let_pass(1s);
  EXPECT_EQ(process->exit_code(), 130);
}

TEST_P(GuestContract, TermCanBeHandledAndKillCannot) {
  const auto process = start("trap 'echo caught' TERM; while :; do sleep 1; done");
  process->signal(Signal::term, Cause::client);
  let_pass(2s);
  EXPECT_EQ(process->text(Channel::out), "caught\n");
  process->signal(Signal::kill, Cause::fault);
  EXPECT_EQ(process->exit_code(), 137);
  EXPECT_EQ(ledger.executions.at(0).end->cause, Cause::fault);
}

TEST_P(GuestContract, ASignalToTheGroupReachesChildren) {
  start("(sleep 5; touch /tmp/late) & wait")->signal(Signal::term, Cause::client, Reach::group);
  let_pass(10s);
  EXPECT_FALSE(box().files().probe("/tmp/late"));
  EXPECT_EQ(ledger.executions.at(0).end->exit_code, 143);
}

TEST_P(GuestContract, OneCommandCanSignalAnotherByItsPid) {
  const auto sleeper = start("sleep 100");
  start("kill " + std::to_string(sleeper->pid()));
  EXPECT_EQ(sleeper->exit_code(), 143);
}

TEST_P(GuestContract, ABackgroundJobOutlivesItsLineAndHoldsItsOutput) {
  const auto process = start("(sleep 5; echo done > /tmp/f) & echo started");
  EXPECT_FALSE(process->running());
  EXPECT_TRUE(process->has_open_output());
  EXPECT_FALSE(box().kernel().processes().empty());
  let_pass(6s);
  EXPECT_EQ(*box().files().read("/tmp/f"), "done\n");
  EXPECT_FALSE(process->has_open_output());
  EXPECT_TRUE(box().kernel().processes().empty());
}

TEST_P(GuestContract, AWriterWhoseClientHasGoneGetsSigpipe) {
  const auto process = start("sleep 1; echo late; touch /tmp/f");
  process->hang_up(Cause::client);
  let_pass(2s);
  EXPECT_EQ(process->exit_code(), 141);
}

TEST_P(GuestContract, AFakeAndACommandSeeEachOthersFiles) {
  spec.files["/srv/given"] = {{"given\n"}};
  const auto files = box().files();
  EXPECT_EQ(run("cat /srv/given; mkdir -p /a/b; echo x > /a/b/f; mv /a /c; ln -s b/f /c/l"),
            "given\n0");
  EXPECT_EQ(*files.read("/c/l"), "x\n");
  EXPECT_FALSE(files.probe("/a"));
  files.write("/c/b/f", "y\n");
  files.remove_file("/srv/given");
  files.set_mode("/c/b/f", 0600);
  EXPECT_EQ(run("cat /c/l; ls /srv; stat -c %a /c/b/f; rm -r /c"), "y\n600\n0");
  EXPECT_FALSE(files.probe("/c"));
}

TEST_P(GuestContract, AFileThatGrowsCanBeFollowed) {
  spec.files["/log"] = {{"a\n", "b\n"}, 10s};
  const auto process = start("tail -f /log");
  let_pass(7s);
  EXPECT_EQ(process->text(Channel::out), "a\n");
  let_pass(7s);
  EXPECT_EQ(process->text(Channel::out), "a\nb\n");
}

TEST_P(GuestContract, AnAppendIsAFactOfItsOwn) {
  run("echo a > /tmp/f");
  run("{ sleep 1; echo b; } >> /tmp/f");
  const auto& last = ledger.file_changes.back();
  EXPECT_EQ(last.kind, FileChange::Kind::appended);
  EXPECT_EQ(last.bytes, "b\n");
  EXPECT_EQ(last.execution, ExecutionId{1});
}

TEST_P(GuestContract, TwoGuestsShareAVolume) {
  const auto volume = guest::Storage::empty("volume");
  const Guest other(world, spec, {"test", "other"});
  box().kernel().tree().mount("/in", volume, "", /*read_only=*/true);
  other.kernel().tree().mount("/out", volume, "", /*read_only=*/false);
  const auto waiter = start("until test -e /in/f; do sleep 1; done; cat /in/f; touch /in/g");
  Process::start(other, {}, {{"sh", "-c", "sleep 3; echo shared > /out/f"}});
  let_pass(10s);
  EXPECT_EQ(waiter->text(Channel::out), "shared\n");
  EXPECT_THAT(waiter->text(Channel::err), HasSubstr("Read-only file system"));
}

TEST_P(GuestContract, ASnapshotStartsAnotherGuest) {
  run("echo made > /usr/local/bin/f");
  const Guest next(world, spec, {"test", "next"});
  next.kernel().tree().start_from(
      std::make_shared<guest::Snapshot>(box().kernel().tree().snapshot()), {});
  const auto process = Process::start(next, {}, {{"cat", "/usr/local/bin/f", "/etc/hostname"}});
  let_pass(1s);
  EXPECT_EQ(process->text(Channel::out), "made\nnext\n");
}

TEST_P(GuestContract, ARuleAnswersInsideAShell) {
  spec.commands = {{.match = "train *", .out = {"a\n", "b\n"}, .exit = 4, .takes = 30min},
                   {.match = "fetch", .files = {{"/tmp/f", "fetched\n"}}},
                   {.match = "perl*", .missing = true}};
  EXPECT_EQ(run("(train --long; echo $?) | tr a-z A-Z; fetch && cat /tmp/f; command -v perl"),
            "A\nB\n4\nfetched\n1");
  EXPECT_EQ(ledger.programs.at(0).rule, "train *");
  EXPECT_EQ(ledger.programs.at(0).end->stamp.at / 1min, 30);
  EXPECT_EQ(run("timeout 5 train x; echo $?"), "124\n0");
}

TEST_P(GuestContract, AGuestsOwnProgramReadsAndWritesARealPipeline) {
  box().add_program("twice", [](guest::Process& self) -> guest::Task<int> {
    const auto input = co_await self.read_all(self.descriptor(0));
    const auto output = *input + *input;
    co_await self.print(output);
    co_return 0;
  });
  EXPECT_EQ(run("seq 30000 | twice | wc -l"), "60000\n0");
}

TEST_P(GuestContract, AFaultSlowsOrFailsItsProgram) {
  const std::string script = R"(perl -e 'open F, ">>/tmp/f"; print F 1'; echo $?)";
  const auto slow = start(script, {}, {.slowdown = Slowdown{1min, /*ignores_term=*/true}});
  let_pass(2min);
  EXPECT_NEAR(seconds_of(slow), 60, 1);
  const auto failed = start(script, {}, {.fails_with = ForcedExit{7}});
  let_pass(2s);
  EXPECT_THAT(failed->text(Channel::out), testing::EndsWith("7\n"));
  EXPECT_TRUE(ledger.programs.at(1).side_effects);
}

TEST_P(GuestContract, PidOneIgnoresTermAndKeepsItsFilesForItsNextStart) {
  const auto first = start("echo $$ >> /f; sleep 100; true", {.is_init = true});
  first->signal(Signal::term, Cause::client);
  let_pass(1s);
  EXPECT_TRUE(first->running());
  box().kill_all(Cause::client);
  EXPECT_EQ(run("cat /f", {.is_init = true}), "1\n0");
}

TEST_P(GuestContract, AFrozenGuestDoesNothing) {
  const auto process = start("sleep 1; echo on");
  box().kernel().freeze(true);
  let_pass(5s);
  EXPECT_TRUE(process->running());
  box().kernel().freeze(false);
  let_pass(0s);
  EXPECT_EQ(process->text(Channel::out), "on\n");
}

INSTANTIATE_TEST_SUITE_P(, GuestContract, testing::Values("model", "real"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace misfire
