# Copy this folder, and put your own client in place of sandbox.cpp.
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_MISFIRE_IS_INSTALLED && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(sandbox_client CXX)
set(CMAKE_CXX_STANDARD 20)
enable_testing()

find_package(misfire REQUIRED)

# The code under test knows nothing of misfire.
add_library(sandbox sandbox.cpp)
target_link_libraries(sandbox PRIVATE Boost::headers Threads::Threads)
target_compile_options(sandbox PRIVATE -g)

# Nor do its ordinary tests. One search covers them all.
add_executable(sandbox_test sandbox_test.cpp)
target_link_libraries(sandbox_test PRIVATE sandbox GTest::gtest_main)
misfire_add_search(sandbox_test)

add_executable(properties properties.cpp)
target_link_libraries(properties PRIVATE sandbox misfire::gtest misfire::rapidcheck)
# Findings name the lines of the files below the working folder.
add_test(NAME properties COMMAND properties WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
