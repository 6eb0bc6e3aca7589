#pragma once

#include <string>
#include <string_view>

#include "harness/clients/system/descriptor.hpp"

namespace misfire {

// A small file under /proc. Empty if it is gone.
std::string read_proc(const std::string& path);
// The value after "`name`:" in such a file.
std::string_view proc_field(std::string_view text, std::string_view name);
// Another process's descriptor, as one of ours. Empty if there is none.
Descriptor copy_descriptor(pid_t process, int number);

}  // namespace misfire
