find_package(benchmark REQUIRED)

add_library(fuzz_targets STATIC fuzz/targets.cpp fuzz/conversation.cpp fuzz/http2_bytes.cpp
  fuzz/scripted_server.cpp fuzz/stored_files.cpp)
misfire_compile(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC misfire_import misfire_clients)

# ./dev fuzz builds it with Clang.
add_executable(misfire_fuzz EXCLUDE_FROM_ALL fuzz/main.cpp)
misfire_compile(misfire_fuzz)
target_link_libraries(misfire_fuzz PRIVATE fuzz_targets)
target_link_options(misfire_fuzz PRIVATE -fsanitize=fuzzer)

file(GLOB test_sources CONFIGURE_DEPENDS unit/*.cpp property/*.cpp)
add_executable(misfire_tests ${test_sources})
misfire_compile(misfire_tests)
# The tests' own code need not be fast, and compiles in half the time.
target_compile_options(misfire_tests PRIVATE -O0)
target_link_libraries(misfire_tests PRIVATE
  misfire::gtest misfire::rapidcheck fuzz_targets GTest::gmock)
# tests/program/test_determinism.py runs those that are left out here, twice.
add_test(NAME library COMMAND misfire_tests --gtest_brief=1 --gtest_filter=-Determinism.*
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
# One seed, so that a commit passes or fails on its own merits. Run the binary itself for fresh ones.
set_tests_properties(library PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=100")

add_executable(misfire_bench EXCLUDE_FROM_ALL bench/in_process.cpp)
misfire_compile(misfire_bench)
target_link_libraries(misfire_bench PRIVATE misfire_scenarios misfire_clients benchmark::benchmark)

add_executable(guest_bench EXCLUDE_FROM_ALL bench/guest.cpp unit/guest_fixture.cpp)
add_executable(run_scripts guest/run_scripts.cpp unit/guest_fixture.cpp)
foreach(target guest_bench run_scripts)
  misfire_compile(${target})
  target_link_libraries(${target} PRIVATE misfire_fakes)
endforeach()

# Debian's own interpreter is the one that sees Debian's python3-* packages.
add_test(NAME program COMMAND /usr/bin/python3 -m pytest -q -rfEs -n auto -p no:cacheprovider
  --durations=30 -m "not soak" tests
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(program PROPERTIES ENVIRONMENT "MISFIRE_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 3600)

# Clients for the tests of simulated time.
foreach(client patient_asio time_calls)
  add_executable(${client} program/clients/${client}.cpp)
  misfire_compile(${client})
  target_link_libraries(${client} PRIVATE Boost::headers Threads::Threads)
  # They are traced, and LeakSanitizer cannot work in a traced program.
  target_compile_options(${client} PRIVATE -fno-sanitize=all)
  target_link_options(${client} PRIVATE -fno-sanitize=all)
endforeach()

# Never built here. It gives clang-tidy the compile command.
add_executable(outside EXCLUDE_FROM_ALL outside/retry_test.cpp)
misfire_compile(outside)
target_link_libraries(outside PRIVATE misfire::gtest)

# The same for a client that tests/program/test_stacks_compiled.py compiles.
add_executable(job EXCLUDE_FROM_ALL program/clients/stacks/job.cpp)
misfire_compile(job)

# tests/program/test_install.py builds these outside the checkout, and ./dev bench here.
add_executable(example_properties EXCLUDE_FROM_ALL ../examples/cpp/properties.cpp
  ../examples/cpp/sandbox.cpp)
add_executable(example_test EXCLUDE_FROM_ALL ../examples/cpp/sandbox_test.cpp)
foreach(target example_properties example_test)
  misfire_compile(${target})
  target_link_libraries(${target} PRIVATE misfire::gtest misfire::rapidcheck)
endforeach()
