cmake_minimum_required(VERSION 3.25)
project(misfire VERSION 0.1.0 LANGUAGES CXX)

option(MISFIRE_PROGRAM "Build and install the misfire program too" ${PROJECT_IS_TOP_LEVEL})
option(MISFIRE_TESTS "Build misfire's own tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MISFIRE_WERROR "Treat compiler warnings as errors" OFF)
option(MISFIRE_UNITY "Compile each folder as one file, which more than halves a full build" ON)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  if(NOT CMAKE_BUILD_TYPE)
    # Optimised, with assertions, and without debug information, which doubles the build time.
    add_compile_options(-O2)
  endif()
endif()

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
find_path(DW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_library(NGHTTP2_LIBRARY nghttp2 REQUIRED)
find_path(NGHTTP2_INCLUDE_DIR nghttp2/nghttp2.h REQUIRED)
find_path(SSH_INCLUDE_DIR libssh/server.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
# A project that fetches misfire may bring its own.
if(NOT TARGET GTest::gtest_main)
  find_package(GTest REQUIRED GLOBAL)
endif()
if(NOT TARGET rapidcheck)
  find_package(rapidcheck QUIET GLOBAL)
endif()

# Settings for every target that is compiled from this tree.
function(misfire_compile target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${MISFIRE_WERROR}>:-Werror>
    # Unity files include by absolute path, which __FILE__ would carry into the compiler cache's key.
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
    # GCC 12 reports these inside the standard library and Asio, wrongly.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-mismatched-new-delete>
    # It takes the files of a unity build for headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_link_libraries(${target} PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MISFIRE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    # The tracer's many small folders include much the same.
    if(source MATCHES "/clients/tracer/" AND NOT folder STREQUAL "compiled")
      set(folder tracer)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

function(misfire_library target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    list(FILTER sources EXCLUDE REGEX "/harness/clients/tracer/")
  endif()
  add_library(${target} STATIC ${sources})
  misfire_compile(${target})
endfunction()

misfire_library(misfire_harness harness/*.cpp)
target_include_directories(misfire_harness PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(misfire_harness PUBLIC Boost::headers Threads::Threads
  PRIVATE Boost::url LibArchive::LibArchive OpenSSL::SSL SQLite::SQLite3)
target_include_directories(misfire_harness SYSTEM PRIVATE ${DW_INCLUDE_DIR} ${NGHTTP2_INCLUDE_DIR}
  ${SSH_INCLUDE_DIR})
target_link_libraries(misfire_harness PRIVATE ${DW_LIBRARY} ${ELF_LIBRARY} ${NGHTTP2_LIBRARY}
  ${CMAKE_DL_LIBS})
# A script that runs inside clients is linted as a file, and compiled in as a string.
file(GLOB scripts CONFIGURE_DEPENDS
  harness/clients/runtimes/*.py harness/clients/runtimes/*.cjs harness/clients/runtimes/*.sh
  integrations/pytest/pytest_misfire.py integrations/pytest/misfire_pytest/c*.py
  integrations/pytest/misfire_pytest/names.py integrations/node/search/*.mjs)
foreach(path IN LISTS scripts)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  cmake_path(GET path FILENAME name)
  file(READ ${path} script)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
endforeach()
set_source_files_properties(harness/clients/runtimes/runtimes.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/embedded)

misfire_library(misfire_fakes fakes/*.cpp)
target_include_directories(misfire_fakes SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(misfire_fakes PUBLIC misfire_harness
  PRIVATE LibArchive::LibArchive OpenSSL::Crypto ${YAML_CPP_LIBRARIES})

misfire_library(misfire_scenarios scenarios/format/*.cpp scenarios/runner/*.cpp)
target_link_libraries(misfire_scenarios PUBLIC misfire_fakes)
add_library(misfire::misfire ALIAS misfire_scenarios)

add_library(misfire_gtest INTERFACE)
target_link_libraries(misfire_gtest INTERFACE misfire_scenarios GTest::gtest_main)
add_library(misfire::gtest ALIAS misfire_gtest)

add_library(misfire_rapidcheck INTERFACE)
target_link_libraries(misfire_rapidcheck INTERFACE misfire_scenarios rapidcheck)
add_library(misfire::rapidcheck ALIAS misfire_rapidcheck)

include(cmake/misfire-add-search.cmake)

if(NOT MISFIRE_PROGRAM)
  return()
endif()
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)

misfire_library(misfire_clients scenarios/clients/*.cpp)
target_link_libraries(misfire_clients PUBLIC misfire_harness PRIVATE Boost::url)

misfire_library(misfire_import scenarios/import/*.cpp)
target_link_libraries(misfire_import PUBLIC misfire_scenarios PRIVATE PkgConfig::RE2)

misfire_library(misfire_suite scenarios/suite/*.cpp)
target_include_directories(misfire_suite PRIVATE ${PROJECT_BINARY_DIR}/embedded)
target_link_libraries(misfire_suite PUBLIC misfire_scenarios PRIVATE PkgConfig::RE2)

file(GLOB program_sources CONFIGURE_DEPENDS cli/*.cpp cli/serve/*.cpp)
add_executable(misfire ${program_sources})
misfire_compile(misfire)
target_compile_definitions(misfire PRIVATE MISFIRE_VERSION="${PROJECT_VERSION}")
target_link_libraries(misfire PRIVATE misfire_import misfire_suite misfire_clients CLI11::CLI11 PkgConfig::RE2)
add_executable(misfire::program ALIAS misfire)

include(cmake/install.cmake)
include(cmake/static.cmake)

if(MISFIRE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
