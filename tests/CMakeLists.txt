find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(benchmark REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS unit/*.cpp property/*.cpp)
add_executable(misfire_tests ${test_sources})
misfire_compile(misfire_tests)
# The tests' own code need not be fast, and compiles in half the time.
target_compile_options(misfire_tests PRIVATE -O0)
target_link_libraries(misfire_tests PRIVATE
  misfire_scenarios misfire_clients GTest::gmock GTest::gtest_main rapidcheck)
add_test(NAME library COMMAND misfire_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_executable(misfire_bench bench/in_process.cpp)
misfire_compile(misfire_bench)
target_link_libraries(misfire_bench PRIVATE misfire_scenarios misfire_clients benchmark::benchmark)

# Debian's own interpreter is the one that sees Debian's python3-* packages.
add_test(NAME program COMMAND /usr/bin/python3 -m pytest -q -rs -p no:cacheprovider tests
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(program PROPERTIES ENVIRONMENT "MISFIRE_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 2400)

# Clients for the tests of simulated time.
foreach(client patient_asio time_calls)
  add_executable(${client} program/clients/${client}.cpp)
  misfire_compile(${client})
  target_link_libraries(${client} PRIVATE Boost::headers Threads::Threads)
endforeach()
