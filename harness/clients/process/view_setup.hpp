// How one start of a program gets its private view, or does without.
#pragma once

#include "harness/clients/files/view.hpp"
#include "harness/clients/process/program.hpp"
#include "harness/clients/system/descriptor.hpp"

namespace misfire {

// Absolute, with no links in the part that exists, and no slash at the end.
std::string real_path_of(const std::filesystem::path& path);
// If not, its changes are all real, and only the kernel's backstop limits them.
bool is_traced(const Program& program);

// `start` is where the world's clock begins. Throws InputError for an unusable answer file.
files::View::Setup view_setup(const Program& program, const std::string& folder, Duration start,
                              bool must_see_every_call);
// Empty if there is none.
Descriptor backstop_of(const Program& program, const files::View& view);

}  // namespace misfire
