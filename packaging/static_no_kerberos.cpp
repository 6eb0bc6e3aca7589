// Debian's libssh refers to Kerberos, which has no static library. misfire never offers that way to
// sign in, so cmake/static.cmake points each of those names here.
#include <cstdint>

extern "C" {

std::uint32_t misfire_no_gss_function() {
  constexpr std::uint32_t unavailable = 16U << 16;  // GSS_S_UNAVAILABLE, of RFC 2744.
  return unavailable;
}

const void* misfire_no_gss_name_type = nullptr;
}
