// What the recordings of real bash cannot show: rules, terminals, simulated time and limits.
#include <gmock/gmock.h>

#include "tests/unit/guest_fixture.hpp"

namespace misfire::guest {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

void expect_inconclusive(const std::string& script, const std::string& reason) {
  const auto result = run_in_guest({.script = script});
  EXPECT_THAT(result.inconclusive_reasons, ElementsAre(HasSubstr(reason))) << script.substr(0, 80);
}

TEST(GuestShell, ARuleComesBeforeABuiltInAndAfterAFunction) {
  CommandRule rule;
  rule.match = "pwd";
  rule.exit = 7;
  const auto result = run_in_guest(
      {.script = "x=$(pwd); echo $?; pwd -P; pwd() { :; }; pwd; echo $?", .rules = {rule}});
  EXPECT_EQ(result.out, "7\n/work\n0\n");
}

TEST(GuestShell, AMissingProgramIsNotFound) {
  CommandRule rule;
  rule.match = "rg *";
  rule.missing = true;
  const auto result = run_in_guest({.script = "command -v rg || rg x || echo $?", .rules = {rule}});
  EXPECT_EQ(result.out, "127\n");
  EXPECT_EQ(result.err, "bash: line 1: rg: command not found\n");
}

TEST(GuestShell, EntersAnUnknownFolderAndCannotSourceAnUnknownFile) {
  const auto result = run_in_guest({.script = "cd /opt/app && pwd; . ./env.sh"});
  EXPECT_EQ(result.out, "/opt/app\n");
  EXPECT_EQ(result.exit, 1);
}

TEST(GuestShell, ItsClocksAreSimulated) {
  const auto result = run_in_guest({.script = "time sleep 90.5; echo $SECONDS"});
  EXPECT_EQ(result.out, "90\n");
  EXPECT_EQ(result.err, "\nreal\t1m30.500s\nuser\t0m0.000s\nsys\t0m0.000s\n");
}

TEST(GuestShell, RandomNumbersFollowTheSeed) {
  const Trial trial{.script = "a=$RANDOM b=$RANDOM; echo $a $b; ((a != b))"};
  const auto first = run_in_guest(trial);
  EXPECT_EQ(first.exit, 0);
  EXPECT_EQ(first.out, run_in_guest(trial).out);
}

TEST(GuestShell, ALoginShellReadsTheProfile) {
  Trial trial{.arguments = {"bash", "-lc", "echo $A"}, .files = {{"/root/.profile", "A=1"}}};
  EXPECT_EQ(run_in_guest(trial).out, "1\n");
  trial.arguments = {"bash", "--login", "--noprofile", "-c", "echo $A"};
  EXPECT_EQ(run_in_guest(trial).out, "\n");
}

TEST(GuestShell, AnInteractiveOnePromptsAndOutlivesErrors) {
  const auto result = run_in_guest(
      {.arguments = {"bash", "-i"}, .input = "PS1='$?> '\nif true\nthen echo a; fi\n)\n${x?}\n"});
  EXPECT_EQ(result.out, "a\n");
  EXPECT_EQ(result.err,
            "root@box:/work# 0> > 0> bash: syntax error near unexpected token `)'\n"
            "2> bash: x: parameter not set\n1> exit\n");
  EXPECT_EQ(result.exit, 1);
}

TEST(GuestShell, ATerminalMakesItInteractive) {
  const auto result =
      run_in_guest({.arguments = {"sh"}, .input = "echo $((6 * 7))\nexit 3\n", .terminal = true});
  EXPECT_THAT(result.out, HasSubstr("42\r\n# "));
  EXPECT_EQ(result.exit, 3);
}

TEST(GuestShell, AnInterruptDropsOnlyTheCurrentLine) {
  const auto result = run_in_guest(
      {.arguments = {"bash", "-i"},
       .input = "(sleep 5; kill -INT -$$) &\nwhile :; do sleep 60; done; echo never\necho $?\n"});
  EXPECT_EQ(result.out, "130\n");
  EXPECT_EQ(result.took, std::chrono::seconds(5));
}

TEST(GuestShell, ALongHereDocumentOnItsInputIsWithinTheLimits) {
  const auto result = run_in_guest(
      {.script = "bash < script",
       .files = {{"script", "wc -l <<'END'\n" + repeated("some text\n", 20'000) + "END\n"}}});
  EXPECT_EQ(result.out, "20000\n");
}

TEST(GuestShell, WhatIsNotModelledIsInconclusive) {
  for (const auto* script :
       {R"(echo "${a/b/"{c,d}"}")", "cat <<E\n${a/b/$((1))}\nE", "cat <<E\n$* $@\nE",
        "select x in a; do :; done", "coproc cat", "rm !(keep)", "p='@(a|b)'; [[ a == $p ]]",
        "set -v", "bash --restricted", "shopt -s lastpipe", "trap : DEBUG", "x=1; echo ${x@P}",
        "read -i x", "ulimit -f 1", "fg", "sh -c 'alias ls=rm'", "echo $'\\u00e9'",
        "LANG=C.UTF-8; x=\xc3\xa9; echo ${#x}", "echo 'echo hi!there' | bash -i"}) {
    expect_inconclusive(script, "does not model");
  }
}

TEST(GuestShell, StopsAtItsLimits) {
  expect_inconclusive("while :; do :; done", "steps");
  expect_inconclusive("f() { f; }; f", "commands nested 500 deep");
  expect_inconclusive("x='eval $x'; eval $x", "commands nested 500 deep");
  expect_inconclusive("x=x; echo $((x))", "arithmetic nested");
  expect_inconclusive("echo {1..99999999999}", "more than 200000 words");
  expect_inconclusive("echo " + repeated("{a,b}", 40), "limit");
  expect_inconclusive("x=a; while :; do x=$x$x; done", "limit");
  expect_inconclusive("x=a; while :; do x+=$x; done", "limit");
  expect_inconclusive("a=({1..5000}); while :; do (a[0]=1); done", "steps");
  expect_inconclusive("printf -v x %99999s; echo ${x//?/$x}", "limit");
  expect_inconclusive("printf -v x %9999999s; : \"" + repeated("$x", 1000) + "\"", "limit");
  expect_inconclusive("[[ a =~ ((a{999}){999}){999} ]]", "limit");
  for (const auto* opening : {"(", "$(", "${x:-", "{ ", "$((", "! ", "cat <(", "a=(<("}) {
    expect_inconclusive(std::string(":; ") + repeated(opening, 5000) + repeated(") ", 5000),
                        "nested");
  }
}

}  // namespace
}  // namespace misfire::guest
