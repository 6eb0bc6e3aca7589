# Gives misfire::misfire, misfire::gtest and misfire::rapidcheck. The last two work only where
# GoogleTest and rapidcheck are installed.
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.81 CONFIG COMPONENTS url)
find_dependency(fmt)
find_dependency(LibArchive)
find_dependency(Threads)
if(NOT TARGET GTest::gtest_main)
  find_package(GTest QUIET)
endif()
if(NOT TARGET rapidcheck)
  find_package(rapidcheck QUIET)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/misfire-targets.cmake)
