// --keep-files: saves what each reported run wrote.
#pragma once

#include <filesystem>

#include "harness/findings/outcome.hpp"

namespace misfire {

// Each run gets a new folder in `folder`, so nothing there is ever replaced. Throws InputError.
void keep_files(const Outcome& outcome, const std::filesystem::path& folder);

}  // namespace misfire
