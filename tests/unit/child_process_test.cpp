// What a child program's run leaves in the ledger, where no report shows it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/base/files.hpp"
#include "harness/clients/process/program.hpp"
#include "harness/clients/system/scratch.hpp"
#include "harness/clients/warm/child_process.hpp"
#include "harness/world/world.hpp"

namespace misfire::test {
namespace {

using namespace std::chrono_literals;
using LocalFiles = std::map<std::string, std::string>;

class ChildProgram : public testing::Test {
 protected:
  void SetUp() override {
#ifndef __x86_64__
    GTEST_SKIP() << "simulated time needs x86-64";
#endif
    std::filesystem::create_directory(work_);
  }

  Ledger run(const std::string& script, Duration start = {}, Clock clock = Clock::simulated) {
    World world({}, {}, {.seed = 1, .start = start});
    const Limits limits;
    child_process({{"sh", "-ec", script}, work_, "answer", clock})
        ->run(world, Budget(limits, nullptr, {}));
    return world.ledger();
  }

  LocalFiles written_by(const std::string& script) {
    const auto ledger = run(script + "; : >answer");
    EXPECT_EQ(ledger.end_reason, "exit 0") << ledger.error_output;
    return ledger.local_files;
  }

  Scratch folder_;
  std::string work_ = folder_.path() + "/work";
};

TEST_F(ChildProgram, LeavesTheFilesThatItWroteAndNoOthers) {
  write_file(work_ + "/input", "old");
  EXPECT_EQ(
      written_by("mkdir sub; (cd sub; cat ../input >copy); echo $TMPDIR >../outside;"
                 ": >gone; rm gone; echo >$TMPDIR/scratch; cat $TMPDIR/scratch;"
                 ": >/dev/null; mkfifo pipe; : <>pipe"),
      (LocalFiles{{"sub/copy", "old"}, {folder_.path() + "/outside", "$MISFIRE_FOLDER/tmp\n"}}));
}

TEST_F(ChildProgram, LeavesOnlyWhatItAppended) {
  for (const char* name : {"/log", "/rotated", "/emptied"}) write_file(work_ + name, "old\n");
  EXPECT_EQ(written_by("echo a >>log; echo b >>log; echo c >>rotated; mv rotated rotated.1;"
                       "echo d >>emptied; echo rewritten >emptied"),
            (LocalFiles{{"log", "a\nb\n"}, {"rotated.1", "c\n"}, {"emptied", "rewritten\n"}}));
  EXPECT_EQ(read_file(work_ + "/log", 99), "old\n");
}

TEST_F(ChildProgram, LeavesWhatItMovedIntoPlace) {
  EXPECT_EQ(written_by("echo a >draft; mv draft final; echo b >$TMPDIR/b; mv $TMPDIR/b .;"
                       "mkdir new; echo c >new/c; mv new/ folder/; echo d >e; ln e d; rm e"),
            (LocalFiles{{"final", "a\n"}, {"b", "b\n"}, {"folder/c", "c\n"}, {"d", "d\n"}}));
}

TEST_F(ChildProgram, LeavesADigestOfWhatIsPastTheLimits) {
  const auto large = written_by("truncate -s 4194305 a; truncate -s 4M b c d e f");
  EXPECT_EQ(large.at("e").size(), 4U << 20);
  EXPECT_THAT(large.at("a"), testing::HasSubstr("digest 4194305"));
  EXPECT_THAT(large.at("f"), testing::HasSubstr("digest 4194304"));
  const auto many = written_by("touch $(seq 1002)");
  EXPECT_EQ(many.size(), 1001);
  EXPECT_TRUE(many.contains("the other files"));
}

TEST_F(ChildProgram, CanStartLate) {
  const auto simulated = run("date -u +%FT%T >answer; sleep 60; date -u +%T >>answer", 23h);
  EXPECT_EQ(simulated.claims.at(0).text, "2026-01-01T23:00:00\n23:01:00\n");
  const auto real = run("sleep 0.01; : >answer", 23h, Clock::real);
  EXPECT_EQ(real.end_reason, "exit 0");
  EXPECT_GE(real.ended.at, 23h + 10ms);
}

}  // namespace
}  // namespace misfire::test
