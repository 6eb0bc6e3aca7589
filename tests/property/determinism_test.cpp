// A seed and a plan decide the whole trace.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <set>

#include "misfire/harness.hpp"
#include "scenarios/clients/builtins.hpp"

namespace misfire {
namespace {

std::string hash_for(std::size_t seed) {
  const auto& builtins = clients::builtins();
  Harness harness(
      builtins[seed % builtins.size()].client,
      fmt::format(
          R"({{"misfire": 1, "seed": {}, "world": {{"containers": [{{"name": "gateway"}}]}}}})",
          seed));
  return harness.run(harness.pick({seed * 7919, seed * 104729})).trace_hash;
}

// tests/program/test_determinism.py runs this in two processes and compares the lists.
TEST(Determinism, EachSeedGivesTheSameTraceTwice) {
  std::set<std::string> distinct;
  const char* path = std::getenv("MISFIRE_TEST_HASHES");
  std::ofstream list(path == nullptr ? "/dev/null" : path);
  const char* asked = std::getenv("MISFIRE_TEST_SEEDS");
  const std::size_t seeds = asked == nullptr ? 1000 : std::stoul(asked);
  for (std::size_t seed = 0; seed < seeds; ++seed) {
    const auto hash = hash_for(seed);
    ASSERT_EQ(hash, hash_for(seed)) << "seed " << seed;
    distinct.insert(hash);
    list << hash << '\n';
  }
  EXPECT_GT(distinct.size(), seeds / 2);
}

}  // namespace
}  // namespace misfire
