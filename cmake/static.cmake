# misfire-static: the program's own object files, linked again to need nothing but the kernel.
pkg_check_modules(STATIC_PARTS QUIET libarchive libdw libnghttp2 libssh libssl libcrypto re2
  sqlite3 yaml-cpp)

# GCC must emit each of fmt's functions, even one that this file does not call or could inline.
add_library(misfire_static_fmt OBJECT EXCLUDE_FROM_ALL packaging/static_fmt.cpp)
target_compile_features(misfire_static_fmt PRIVATE cxx_std_20)
target_link_libraries(misfire_static_fmt PRIVATE fmt::fmt-header-only)
target_compile_options(misfire_static_fmt PRIVATE -fkeep-inline-functions -fno-inline-functions
  -fno-inline-small-functions -fno-inline-functions-called-once -fno-early-inlining -fno-ipa-sra
  -ffunction-sections)
# clang-tidy would refuse those flags.
set_target_properties(misfire_static_fmt PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(misfire-static EXCLUDE_FROM_ALL packaging/static_start.cpp
  packaging/static_libssh.cpp
  $<TARGET_OBJECTS:misfire> $<TARGET_OBJECTS:misfire_static_fmt>)
target_include_directories(misfire-static PRIVATE ${PROJECT_SOURCE_DIR} ${SSH_INCLUDE_DIR})

# By file, since the targets would bring their shared libraries along.
set(own_libraries misfire_import misfire_suite misfire_clients misfire_scenarios misfire_fakes
  misfire_harness)
add_dependencies(misfire-static ${own_libraries})
list(TRANSFORM own_libraries REPLACE ".+" "$<TARGET_FILE:\\0>")
list(TRANSFORM STATIC_PARTS_STATIC_LIBRARIES PREPEND -l)
target_link_libraries(misfire-static PRIVATE
  ${own_libraries} -lboost_url ${STATIC_PARTS_STATIC_LIBRARIES} Threads::Threads)
target_link_directories(misfire-static PRIVATE
  $<TARGET_LINKER_FILE_DIR:Boost::url> ${STATIC_PARTS_STATIC_LIBRARY_DIRS})
foreach(function accept_sec_context acquire_cred add_oid_set_member create_empty_oid_set
    display_name display_status get_mic import_name indicate_mechs init_sec_context inquire_cred
    inquire_cred_by_mech release_buffer release_cred release_name release_oid_set
    test_oid_set_member verify_mic)
  target_link_options(misfire-static PRIVATE LINKER:--defsym=gss_${function}=misfire_no_gss_function)
endforeach()
foreach(type HOSTBASED_SERVICE USER_NAME)
  target_link_options(misfire-static PRIVATE LINKER:--defsym=GSS_C_NT_${type}=misfire_no_gss_name_type)
endforeach()
# The map tells packaging/notices.py whose code is inside.
target_link_options(misfire-static PRIVATE -static -s LINKER:--gc-sections
  LINKER:-Map=${PROJECT_BINARY_DIR}/misfire-static.map)
