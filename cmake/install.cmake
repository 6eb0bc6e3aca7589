# `cmake --install`, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(data_dir ${CMAKE_INSTALL_DATADIR}/misfire)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/misfire)

set_target_properties(misfire_scenarios PROPERTIES EXPORT_NAME misfire)
set_target_properties(misfire_gtest PROPERTIES EXPORT_NAME gtest)
set_target_properties(misfire_rapidcheck PROPERTIES EXPORT_NAME rapidcheck)
install(TARGETS misfire_harness misfire_fakes misfire_scenarios misfire_gtest misfire_rapidcheck
  EXPORT misfire INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT misfire NAMESPACE misfire:: FILE misfire-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(misfire-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/misfire-config.cmake cmake/misfire-add-search.cmake
  ${PROJECT_BINARY_DIR}/misfire-config-version.cmake
  DESTINATION ${package_dir})
install(DIRECTORY include/misfire TYPE INCLUDE)

set_target_properties(misfire PROPERTIES EXPORT_NAME program)
install(TARGETS misfire EXPORT misfire)
add_custom_command(TARGET misfire POST_BUILD
  COMMAND misfire schema > scenario.schema.json BYPRODUCTS scenario.schema.json)
install(FILES ${PROJECT_BINARY_DIR}/scenario.schema.json DESTINATION ${data_dir})
install(DIRECTORY scenarios/incidents scenarios/clients scenarios/vendors
  DESTINATION ${data_dir}/scenarios
  FILES_MATCHING PATTERN *.json PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(DIRECTORY integrations examples DESTINATION ${data_dir} USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/ TYPE DOC FILES_MATCHING PATTERN *.md)

# CPack writes to the top build folder, which a project that fetches misfire owns.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The misfire maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Fault injection for clients of containers, sandboxes and VMs")
set(CPACK_PACKAGE_DESCRIPTION
  "Finds the failure that makes a client run a command twice or return half a history.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, libssh-4")
# The libraries must be linked with the Boost that they were built with.
set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libboost${boost}-dev, libboost-url${boost}-dev, libfmt-dev, \
libarchive-dev, libdw-dev, libnghttp2-dev, libssl-dev, libyaml-cpp-dev, libgtest-dev, \
librapidcheck-dev")
include(CPack)
