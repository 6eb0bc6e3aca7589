// The targets for files that users keep. targets.hpp says what each returns.
#pragma once

#include <string_view>

namespace misfire::fuzz {

bool shard_report(std::string_view bytes);
bool known_findings(std::string_view bytes);
bool openapi(std::string_view bytes);

}  // namespace misfire::fuzz
