// Resolving paths and walking trees.
#pragma once

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest::utilities {

bool is_folder(const Files& files, std::string_view path, Follow follow = Follow::yes);
bool is_present(const Files& files, std::string_view path);  // A broken link is.
// Absolute and free of links, as far as it exists.
std::string resolve_loosely(const Files& files, std::string_view path);
// Both are absolute.
std::string relative_path(const std::string& path, const std::string& folder);
// The names in a folder. If it cannot be read, the call prints an error that starts with `action`.
Words names_in(Call& call, const std::string& folder,
               std::string_view action = "cannot read directory ");
// "drwxr-xr-x"
std::string mode_letters(const FileStatus& status);
// What chmod's `mode` makes of `old`. Nothing if it is malformed.
std::optional<unsigned> apply_mode(std::string_view mode, unsigned old, bool folder,
                                   unsigned umask);

}  // namespace misfire::guest::utilities
