// Finds the method and path of a request, in a message or in a line of source code.
#pragma once

#include "scenarios/import/clue.hpp"

namespace misfire::importer {

// "POST" for "post" or "Post". Empty if it is not a method.
std::string_view method_named(std::string_view word);
// `text` starts with a URL or a path. Credentials, host, query and fragment are dropped.
Target target_at(std::string_view text, std::string_view method = {});
// The first request in the line: `POST /path`, `Post "URL"`, `url: /path` or a bare URL.
Target find_target(std::string_view line);
// The request that a traceback's source line makes, as in `http.post(f"{base}/jobs/{id}", ...)`.
// Only the URL argument is read, and a 0 stands for each part of it that is computed.
Target python_call(std::string_view source);

}  // namespace misfire::importer
