#pragma once

#include <string>
#include <string_view>

namespace misfire {

// A small file under /proc. Empty if it is gone.
std::string read_proc(const std::string& path);
// The value after "`name`:" in such a file.
std::string_view proc_field(std::string_view text, std::string_view name);

}  // namespace misfire
