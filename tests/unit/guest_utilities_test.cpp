// What cannot be recorded from a real machine: it depends on the guest, or would harm a host.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fakes/guest/utilities/archive.hpp"
#include "tests/unit/guest_fixture.hpp"

namespace misfire::guest {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Both streams, of a script that must be modelled.
std::string said_by(const std::string& script, const std::string& user = "root") {
  const auto result = run_in_guest({.script = "exec 2>&1; " + script, .user = user});
  EXPECT_THAT(result.inconclusive_reasons, ElementsAre()) << script;
  return result.out;
}

TEST(Utilities, SudoChangesTheUserAndClearsTheEnvironment) {
  EXPECT_EQ(said_by("whoami; sudo whoami; sudo -u nobody id -u", "user"), "user\nroot\n65534\n");
  EXPECT_EQ(said_by("export A=1; sudo printenv A; sudo -E printenv A; sudo A=2 printenv A"),
            "1\n2\n");
  EXPECT_EQ(
      said_by("sudo touch f; sudo chmod 600 f; cat f; echo x | sudo tee f; sudo -i pwd", "user"),
      "cat: f: Permission denied\nx\n/root\n");
}

TEST(Utilities, ChownNeedsRoot) {
  EXPECT_EQ(said_by("mkdir d; touch d/f; chown -R user: d; chown :0 d; stat -c %U:%g d d/f"),
            "user:0\nuser:1000\n");
  EXPECT_EQ(said_by("touch f; chown root f", "user"),
            "chown: changing ownership of 'f': Operation not permitted\n");
}

TEST(Utilities, PkillSignalsWhatMatches) {
  EXPECT_EQ(said_by("sleep 100 & a=$!; sleep 200 & b=$!; sleep 1; pkill -USR1 -f '^sleep 2';"
                    "wait $b 2>/dev/null; echo $?; pgrep -c sleep; pkill sleep; wait $a; echo $?;"
                    "pkill sleep; echo $?"),
            "138\n1\n143\n1\n");
}

TEST(Utilities, PsShowsTheGuestsProcesses) {
  EXPECT_EQ(said_by("sleep 100 & sleep 3; ps -C sleep -o user=,etimes=,args= | tr -s ' ';"
                    "ps aux | grep -c '[s]leep 100$'; ps -ef | head -1 | tr -s ' '"),
            "root 3 sleep 100\n1\nUID PID PPID C STIME TTY TIME CMD\n");
}

TEST(Utilities, TimeIsTheSimulatedClock) {
  EXPECT_EQ(said_by("date -Iseconds; timeout 5m sleep 1h; date +%T; touch f; ls -l f"),
            "2026-01-01T00:00:00+00:00\n00:05:00\n-rw-r--r-- 1 root root 0 Jan  1 00:05 f\n");
}

TEST(Utilities, TheSameSeedGivesTheSameBytes) {
  const std::string script = "mktemp; echo x > f; tar czf - f | sha256sum";
  EXPECT_EQ(said_by(script), said_by(script));
  EXPECT_EQ(said_by("echo x | gzip | head -c 8 | tail -c 4"), std::string(4, '\0'));
}

TEST(Utilities, RmKeepsTheRoot) {
  EXPECT_THAT(said_by("touch f; rm -rf /; ls"), testing::EndsWith("failsafe\nf\n"));
}

TEST(Utilities, TailEndsWithItsReader) {
  EXPECT_EQ(said_by("echo ready > log; tail -f log | grep -m1 ready; echo ${PIPESTATUS[0]}"),
            "ready\n141\n");
}

TEST(Utilities, TarEndsWithTheArchiveThoughItsInputStaysOpen) {
  EXPECT_EQ(
      said_by("mkdir d; echo x > f; { tar cf - f; sleep 60; } | { tar xf - -C d; date +%T; }"),
      "00:00:00\n");
}

TEST(Utilities, TarKeepsWhatArrivedBeforeItWasKilled) {
  EXPECT_EQ(said_by("mkdir d; echo 1 > a; echo 2 > b; { tar cf - a b | head -c 1200; sleep 9; } |"
                    "timeout 1 tar xf - -C d; ls d"),
            "a\n");
}

TEST(Utilities, TarRefusesANameThatLeadsOut) {
  const auto result = run_in_guest({.script = "mkdir d; tar xf - -C d",
                                    .input = write_archive({{"../f", {.mode = 0644}, "x"}})});
  EXPECT_EQ(result.exit, 2);
  EXPECT_THAT(result.err, HasSubstr("Member name contains '..'"));
  EXPECT_EQ(result.files.size(), 1U);
}

TEST(Utilities, GunzipChecksTheChecksum) {
  auto packed = *compress("hello", Compression::gzip);
  packed[packed.size() - 5] ^= 1;
  const auto result = run_in_guest({.script = "gzip -t", .input = packed});
  EXPECT_EQ(result.exit, 1);
  EXPECT_THAT(result.err, HasSubstr("crc error"));
}

TEST(Utilities, LsFillsColumnsOnATerminal) {
  EXPECT_EQ(run_in_guest({.script = "touch a bb c; ls", .terminal = true}).out, "a  bb  c\r\n");
}

TEST(Utilities, WhatIsNotModelledIsInconclusive) {
  const std::map<std::string, std::string> cases{
      {"grep -P x", "grep's option -P"},        {"ls --sort=size", "ls's option --sort"},
      {"sed 'w out'", "sed's command w"},       {"find . -inum 1", "find's expression -inum"},
      {"date -d 'last friday'", "date's date"}, {"TZ=Asia/Tokyo date", "date's time zone"},
      {"dd conv=swab", "dd's operand conv"},    {"stat -c %C .", "stat's conversion %C"},
      {"tar rf t f", "tar's option -r"},        {"ps -o wchan", "ps's column wchan"}};
  for (const auto& [script, reason] : cases) {
    EXPECT_THAT(run_in_guest({script}).inconclusive_reasons, ElementsAre(HasSubstr(reason)));
  }
}

TEST(Utilities, ACostlyMatchEndsAtALimit) {
  // Most of the steps are spent in a quick way first.
  const std::string start = R"(head -c 90000000 /dev/zero > /dev/null; echo spent
      z=$(printf %0300d 0); r='\(0*\)*\1\(0*\)*1'; )";
  for (const auto* script :
       {R"(grep "$r" <<<$z)", R"(sed "s/$r//" <<<$z)", R"(expr $z : "$r")",
        R"(r='(0*)*\1(0*)*1'; [[ $z =~ $r ]])", R"(touch ${z:99}; find . -regex "./$r")",
        "seq 99999 > p; printf %0999999d 0 | tr 0 x | grep -f p",
        R"(touch ${z:99}; p=$(printf '*%0999999d' 1); find . -name "$p")"}) {
    const auto result = run_in_guest({start + script});
    EXPECT_EQ(result.out, "spent\n");
    EXPECT_THAT(result.inconclusive_reasons, ElementsAre(HasSubstr("steps"))) << script;
  }
}

TEST(Utilities, AMatchWithoutBackReferencesIsNeverExponential) {
  const auto result = run_in_guest({"printf %099999d 0 | grep -cE '(0*)*(0|00)*1'"});
  EXPECT_EQ(result.out, "0\n");
  EXPECT_THAT(result.inconclusive_reasons, ElementsAre());
}

TEST(Utilities, EndlessWorkEndsAtALimit) {
  for (const auto* script :
       {"yes > /dev/null", "sort /dev/zero", "echo | sed ':a;ba'", "echo x | sed ':a;G;h;ba'",
        "printf %999999999d 1", "truncate -s 1T f", "grep -E '((a{99}){99}){99}'"}) {
    EXPECT_THAT(run_in_guest({script}).inconclusive_reasons, ElementsAre(HasSubstr("limit")))
        << script;
  }
}

}  // namespace
}  // namespace misfire::guest
