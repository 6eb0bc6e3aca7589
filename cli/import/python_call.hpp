#pragma once

#include "cli/import/clue.hpp"

namespace misfire::importer {

// The request that a traceback's source line makes, as in `http.post(f"{base}/jobs/{id}", ...)`.
// Only the URL argument is read, and a 0 stands for each part of it that is computed.
Target python_call(std::string_view source);

}  // namespace misfire::importer
