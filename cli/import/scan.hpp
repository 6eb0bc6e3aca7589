// Picking numbers, methods and paths out of a line, in time linear in its length.
#pragma once

#include "cli/import/clue.hpp"

namespace misfire::importer {

inline constexpr auto npos = std::string_view::npos;

// What follows the first `marker`. Empty if there is none.
std::string_view after(std::string_view text, std::string_view marker);
std::optional<std::int64_t> leading_number(std::string_view text);
// The first status, from 100 to 599, that stands between these two.
std::optional<int> status_between(std::string_view text, std::string_view before,
                                  std::string_view behind);

// "POST" for "post" or "Post". Empty if it is not a method.
std::string_view method_named(std::string_view word);
// `text` starts with a URL or a path. Credentials, host, query and fragment are dropped.
Target target_at(std::string_view text, std::string_view method = {});
// The first request in the line: `POST /path`, `Post "URL"`, `url: /path` or a bare URL.
Target find_target(std::string_view line);

}  // namespace misfire::importer
