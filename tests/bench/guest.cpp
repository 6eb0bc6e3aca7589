// The guest's shell against this machine's bash, in CPU time, with a fresh guest for each run.
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "fakes/guest/process.hpp"
#include "fakes/guest/real/images.hpp"
#include "harness/base/assert.hpp"
#include "harness/clients/run/jails.hpp"
#include "tests/unit/guest_fixture.hpp"

namespace {

// It fails unless the pipeline gives the right answer.
std::string pipeline(int lines) {
  return fmt::format(
      "test $(seq {} | cat | grep -v x | sed 's/^/line /' | tr a-z A-Z | cut -d' ' -f2 | sort -r | "
      "uniq | tail -n +2 | wc -l) = {}",
      lines, lines - 1);
}

double microseconds_used(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e6 + usage.ru_utime.tv_usec +
         usage.ru_stime.tv_usec;
}

void in_guest(const std::string& script) {
  const auto result = misfire::guest::run_in_guest({.script = script});
  MISFIRE_ASSERT(result.exit == 0 && result.inconclusive_reasons.empty());
}

void in_bash(const std::string& script) {
  const char* arguments[] = {"bash", "-c", script.c_str(), nullptr};
  const char* environment[] = {"PATH=/usr/bin:/bin", "LC_ALL=C", nullptr};
  pid_t pid = 0;
  int status = -1;
  MISFIRE_ASSERT(posix_spawnp(&pid, "bash", nullptr, nullptr, const_cast<char**>(arguments),
                              const_cast<char**>(environment)) == 0);
  MISFIRE_ASSERT(waitpid(pid, &status, 0) == pid && status == 0);
}

// In real time, since most of the work is done by other processes.
double milliseconds_to_run_true(bool in_a_new_guest) {
  using namespace misfire;
  const GuestSpec spec{{}, {}, make_jail, {guest::machine_image()}};
  Ledger ledger;
  WorldView world(ledger, {});
  std::optional<Guest> box;
  std::vector<double> rounds;
  while (rounds.size() < 201) {
    const auto began = std::chrono::steady_clock::now();
    if (!box) box.emplace(world, spec, GuestSetup{"bench", "box"});
    const auto process = Process::start(*box, {}, {{"true"}});
    while (process->running()) world.scheduler().run_next();
    MISFIRE_ASSERT(process->exit_code() == 0);
    if (in_a_new_guest) box.reset();
    rounds.push_back((std::chrono::steady_clock::now() - began) / std::chrono::microseconds(1) /
                     1e3);
  }
  std::ranges::sort(rounds);
  return rounds[100];
}

// The median of nine rounds.
double cost(void (*run)(const std::string&), const std::string& script, int runs) {
  const int who = run == in_bash ? RUSAGE_CHILDREN : RUSAGE_SELF;
  std::vector<double> rounds;
  while (rounds.size() < 9) {
    const double before = microseconds_used(who);
    for (int i = 0; i < runs; ++i) run(script);
    rounds.push_back((microseconds_used(who) - before) / runs);
  }
  std::ranges::sort(rounds);
  return rounds[4];
}

}  // namespace

int main() {
  fmt::print(
      "true in a real guest: {:.1f} ms with the guest's start and end, and {:.1f} ms without\n",
      milliseconds_to_run_true(true), milliseconds_to_run_true(false));
  fmt::print("sh -c './job arg' in a new guest: {:.0f} us\n", cost(in_guest, "./job arg", 1000));
  fmt::print("a pipeline of ten commands:\n");
  double smaller = 0;
  for (const int lines : {100, 1'000, 10'000, 100'000}) {
    const double guest = cost(in_guest, pipeline(lines), std::max(1, 20'000 / lines));
    const double bash = cost(in_bash, pipeline(lines), 3);
    fmt::print("  {:6} lines: {:6.0f} us, {:.3f} of bash's {:.0f} us", lines, guest, guest / bash,
               bash);
    if (smaller > 0) fmt::print(", and {:.1f} times the line above", guest / smaller);
    fmt::print("\n");
    smaller = guest;
  }
}
