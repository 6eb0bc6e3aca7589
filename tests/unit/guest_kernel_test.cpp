// What a guest's kernel records, and how it ends what would not end.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "fakes/guest/kernel/programs.hpp"
#include "harness/base/strings.hpp"
#include "tests/unit/guest_fixture.hpp"

namespace misfire::guest {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Words programs_in(const TrialResult& result) {
  Words commands;
  for (const auto& program : result.ledger.programs) commands.push_back(program.command);
  return commands;
}

Words changes_in(const TrialResult& result) {
  constexpr const char* kinds[] = {"replaced", "extended", "appended", "folder", "link", "removed"};
  Words changes;
  for (const auto& change : result.ledger.file_changes) {
    if (!change.execution) continue;
    changes.push_back(kinds[static_cast<int>(change.kind)] + (' ' + change.path) + ' ' +
                      change.bytes);
  }
  return changes;
}

TEST(GuestFacts, OnlyProgramsThatAreNotModelledAreRecorded) {
  const auto result = run_in_guest(
      {.script =
           "cd /app && X=1 timeout 60 ./job $((1 + 1)) | wc -l; git -C . status -q; lint; git push",
       .rules = {{.match = "lint", .exit = 3, .repeatable = true, .optional = true}}});
  EXPECT_THAT(programs_in(result),
              ElementsAre("./job 2", "git -C . status -q", "lint", "git push"));
  const auto& programs = result.ledger.programs;
  EXPECT_TRUE(programs.at(0).opaque && programs.at(0).side_effects);
  EXPECT_FALSE(programs.at(1).opaque || programs.at(1).side_effects);
  EXPECT_TRUE(programs.at(2).optional);
  EXPECT_EQ(programs.at(2).end->exit_code, 3);
  EXPECT_TRUE(programs.at(3).side_effects);
  EXPECT_THAT(result.out, testing::StartsWith("5\n1 "));
}

TEST(GuestFacts, ARuleOnAWholeLineIsOneProgram) {
  const auto result = run_in_guest({.arguments = {"sudo", "sh", "-c", "a && b > f"},
                                    .rules = {{.match = "a && *", .out = {"ruled\n"}}}});
  EXPECT_THAT(programs_in(result), ElementsAre("a && b > f"));
  EXPECT_EQ(result.out, "ruled\n");
  EXPECT_THAT(result.files, IsEmpty());
}

TEST(GuestFacts, AMissingProgramLetsTheShellGoOn) {
  const auto result = run_in_guest({.script = "rg x || command -v rg || echo none",
                                    .rules = {{.match = "rg*", .missing = true}}});
  EXPECT_EQ(result.out, "none\n");
}

TEST(GuestFacts, AProgramIsKnownByItsFilesAndItsInput) {
  const auto result =
      run_in_guest({.script = "chmod +x a.py; ./a.py b; echo SELECT | psql",
                    .files = {{"a.py", "#!/usr/bin/env python3\n"}, {"b", "data"}}});
  EXPECT_THAT(programs_in(result), ElementsAre("python3 ./a.py b", "psql"));
  EXPECT_THAT(result.ledger.programs.at(0).files,
              ElementsAre(Pair("./a.py", "#!/usr/bin/env python3\n"), Pair("b", "data")));
  EXPECT_THAT(result.ledger.programs.at(1).files, ElementsAre(Pair("<", "SELECT\n")));
}

TEST(GuestFacts, AProgramNeitherEatsNorBreaksAPipe) {
  const auto result = run_in_guest(
      {.script = "set -o pipefail; seq 3 | while read n; do job $n; done | head -1 >/dev/null && "
                 "seq 30000 | load >/dev/null"});
  EXPECT_THAT(programs_in(result), ElementsAre("job 1", "job 2", "job 3", "load"));
  EXPECT_EQ(result.exit, 0);
}

TEST(GuestFacts, EveryChangeToAFileIsRecorded) {
  const auto result = run_in_guest(
      {.script =
           "mkdir d; { echo a; echo b; sleep 1; echo c; } > d/f; echo x >> d/f; echo x >> d/f; "
           "mv d e; ln -s e l; rm -r e",
       .scenario_files = {{"/etc/motd", {{"hello"}}}}});
  EXPECT_THAT(
      changes_in(result),
      ElementsAre("folder /work/d ", "replaced /work/d/f a\nb\n", "extended /work/d/f c\n",
                  "appended /work/d/f x\n", "appended /work/d/f x\n", "removed /work/d/f ",
                  "removed /work/d ", "folder /work/e ", "replaced /work/e/f a\nb\nc\nx\nx\n",
                  "link /work/l e", "removed /work/e/f ", "removed /work/e "));
  EXPECT_EQ(result.ledger.file_changes.size(), 12U);
}

TEST(GuestFacts, WhatIsAssumedOfTheImageIsRecorded) {
  const auto result = run_in_guest(
      {.script = "cd /srv/app && cat conf; cd /; rm -r /srv/app; cd /srv/app || echo gone"});
  EXPECT_EQ(result.out, "gone\n");
  EXPECT_THAT(
      result.ledger.assumptions,
      testing::IsSupersetOf({Assumption{Assumption::Kind::folder_exists, "/srv/app"},
                             Assumption{Assumption::Kind::file_is_missing, "/srv/app/conf"}}));
}

TEST(GuestFacts, ARuleWritesItsFilesOnlyIfItEndsWell) {
  const std::vector<CommandRule> rules{
      {.match = "build", .takes = 5s, .files = {{"out/a", "built"}}}};
  EXPECT_EQ(run_in_guest({.script = "build; cat out/a", .rules = rules}).out, "built");
  const auto cut_off = run_in_guest({.script = "timeout 1 build", .rules = rules});
  EXPECT_EQ(cut_off.exit, 124);
  EXPECT_THAT(cut_off.files, IsEmpty());
  EXPECT_EQ(cut_off.ledger.programs.at(0).end->cause, Cause::client);
}

TEST(GuestFacts, ThePlaceholdersShareNoWord) {
  std::set<std::string> words[2];
  for (const bool other : {false, true}) {
    for (const auto& piece : opaque_script(other).output) {
      for (const auto word : split(trim(piece.bytes), ' ')) words[other ? 1 : 0].emplace(word);
    }
  }
  EXPECT_EQ(opaque_script(true).output.size(), 7U);
  for (const auto& word : words[0]) EXPECT_FALSE(words[1].contains(word)) << word;
}

TEST(GuestKernel, AFileOfTheScenarioGrowsUnderItsReader) {
  const auto result =
      run_in_guest({.script = "tail -f /var/log/app | head -2",
                    .scenario_files = {{"/var/log/app", {{"a\n", "b\n", "c\n"}, 9s}}}});
  EXPECT_EQ(result.out, "a\nb\n");
  EXPECT_EQ(result.took, 6s) << "GNU tail ends as soon as its reader has";
}

TEST(GuestKernel, PermissionsHoldForAnOrdinaryUser) {
  const auto result = run_in_guest(
      {.script = "echo x > /etc/f || ls /root || sudo sh -c 'echo y > /tmp/f; chmod 600 /tmp/f'; "
                 "cat /tmp/f; rm -f /tmp/f; sudo cat /tmp/f",
       .user = "user"});
  EXPECT_EQ(result.out, "y\n");
  EXPECT_EQ(split(result.err, '\n').size(), 4U) << result.err;
}

TEST(GuestKernel, ALockGoesWithItsHolder) {
  const auto result = run_in_guest({.script = "setsid flock l sleep 100 & sleep 1; flock -n l echo "
                                              "early; (sleep 4; kill -9 -$!) & flock l echo late"});
  EXPECT_EQ(result.out, "late\n");
  EXPECT_EQ(result.took, 5s);
}

TEST(GuestKernel, ATerminalEchoesAndEdits) {
  const auto typed = [](std::string keys) {
    return run_in_guest({.arguments = {"cat"}, .input = std::move(keys), .terminal = true});
  };
  const auto edited = typed("né\x7fo\r\x04");
  EXPECT_EQ(edited.out, "né\b \bo\r\nno\r\n");
  EXPECT_EQ(edited.exit, 0);
  const auto interrupted = typed("x\x03");
  EXPECT_EQ(interrupted.out, "x^C");
  EXPECT_EQ(interrupted.exit, 130);
  EXPECT_EQ(typed("half a line").exit, std::nullopt);
}

TEST(GuestKernel, WhatWouldNotEndIsInconclusive) {
  const std::pair<const char*, const char*> cases[] = {
      {"while :; do :; done", "steps"},
      {"f() { f | f & }; f", "limit"},
      {"while :; do sleep 9 & done", "processes at once"},
      {"echo 'exec sh s' > s; sh s", "steps"},
      {"echo 'sh s; :' > s; sh s", "processes at once"},
      {"cat /dev/zero > f", "MiB"},
      {"cat /dev/zero | cat > /dev/null", "steps"},
  };
  for (const auto& [script, reason] : cases) {
    EXPECT_THAT(run_in_guest({.script = script}).inconclusive_reasons,
                testing::Contains(HasSubstr(reason)))
        << script;
  }
}

TEST(GuestKernel, ALoopThatSleepsGoesOn) {
  const auto result =
      run_in_guest({.script = "until [ -e f ]; do sleep 1; done & sleep 600; : > f; wait"});
  EXPECT_EQ(result.exit, 0);
  EXPECT_THAT(result.inconclusive_reasons, IsEmpty());
}

}  // namespace
}  // namespace misfire::guest
