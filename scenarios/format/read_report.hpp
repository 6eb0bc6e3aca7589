#pragma once

#include <filesystem>
#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire {

// Reads back what `json_report` wrote. Throws InputError for anything else.
std::vector<Outcome> read_report(const std::filesystem::path& file);

}  // namespace misfire
