#pragma once

#include <string>
#include <string_view>

namespace misfire {

std::string base64_encode(std::string_view bytes);
// Gives as much as it could read of text that is not base64.
std::string base64_decode(std::string_view text);

}  // namespace misfire
