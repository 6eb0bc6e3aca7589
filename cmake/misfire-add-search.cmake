# misfire_add_search(TARGET [ARGUMENT...]) has ctest search a GoogleTest program, as the test
# TARGET.misfire with the label misfire. The arguments are those of `misfire test`, and their paths
# start at the calling folder.
function(misfire_add_search target)
  if(NOT TARGET misfire::program)
    message(FATAL_ERROR "misfire_add_search needs the program: set(MISFIRE_PROGRAM ON) before you fetch misfire")
  endif()
  # Findings name their lines from debug information.
  target_compile_options(${target} PRIVATE -g)
  set(arguments ${ARGN})
  if(NOT arguments MATCHES "(^|;)--out(=|;)")
    list(APPEND arguments --out ${CMAKE_CURRENT_BINARY_DIR}/misfire-findings)
  endif()
  add_test(NAME ${target}.misfire COMMAND misfire::program test ${arguments} -- $<TARGET_FILE:${target}>
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # It uses every core itself.
  set_tests_properties(${target}.misfire PROPERTIES LABELS misfire RUN_SERIAL ON)
endfunction()
