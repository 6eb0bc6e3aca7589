# A project outside the checkout. tests/program/test_install.py has it fetch misfire.
cmake_minimum_required(VERSION 3.25)
project(outside CXX)

include(FetchContent)
FetchContent_Declare(misfire GIT_REPOSITORY ${MISFIRE_GIT_URL} GIT_TAG main)
FetchContent_MakeAvailable(misfire)

add_executable(outside retry_test.cpp)
target_link_libraries(outside PRIVATE misfire::gtest)

if(MISFIRE_PROGRAM)
  enable_testing()
  add_test(NAME retries COMMAND misfire::program check --faults lose_reply -- sh -c
    "curl -fs --retry 1 --retry-all-errors $MISFIRE_SANDBOX_URL/process -d '{\"command\": \"./x\"}'")
  set_tests_properties(retries PROPERTIES PASS_REGULAR_EXPRESSION "FAIL  at_most_once")
endif()
