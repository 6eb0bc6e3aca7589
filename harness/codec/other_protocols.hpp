// Tells from a connection's first bytes that the client speaks something other than HTTP.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace misfire {

// What it speaks, for the verdict. Nothing if it may be HTTP.
std::optional<std::string> error_about_protocol(std::string_view first_bytes);

}  // namespace misfire
