#include "sandbox.hpp"

#include <gtest/gtest.h>

TEST(Sandbox, RunsACommand) {
  EXPECT_FALSE(sandbox::run("./migrate.sh").empty());
}

TEST(Sandbox, ReadsAllOfTheOutput) {
  EXPECT_EQ(sandbox::run_with_retries("seq 3"), "1\n2\n3\n");
}
