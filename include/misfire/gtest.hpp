// For GoogleTest: `EXPECT_TRUE(misfire::holds(misfire::Harness(client).check()));`
#pragma once

#include <gtest/gtest.h>

#include "misfire/harness.hpp"

namespace misfire {

namespace detail {

class FunctionRunner : public testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override { run_function_if_asked(); }
};

inline const bool has_function_runner = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new FunctionRunner);
  return true;
}();

}  // namespace detail

/// Succeeds if the verdict is a pass. Otherwise it prints the findings, or why nothing was proved.
inline testing::AssertionResult holds(const Result& result) {
  return testing::AssertionResult(result.passed()) << '\n' << result.text;
}

/// Succeeds if `invariant` broke.
inline testing::AssertionResult breaks(const Result& result, std::string_view invariant) {
  return testing::AssertionResult(result.find(invariant) != nullptr) << '\n' << result.text;
}

}  // namespace misfire
