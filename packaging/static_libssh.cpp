// Links libssh into the static program.
#include <cstdint>

#include "harness/clients/ssh/libssh.hpp"

misfire::Libssh misfire::linked_libssh() {
#define MISFIRE_ADDRESS(name) ssh_##name,
  return {ssh_new, ssh_free, MISFIRE_LIBSSH_FUNCTIONS(MISFIRE_ADDRESS)};
}

// Debian's libssh refers to Kerberos, which has no static library. misfire never offers that way to
// sign in, so cmake/static.cmake points each of its names at one of these.
extern "C" {

std::uint32_t misfire_no_gss_function() {
  constexpr std::uint32_t unavailable = 16U << 16;  // GSS_S_UNAVAILABLE, of RFC 2744.
  return unavailable;
}

const void* misfire_no_gss_name_type = nullptr;
}
