#pragma once

#include "fakes/guest/kernel/real_side.hpp"
#include "fakes/guest/real/real_processes.hpp"

namespace misfire::guest {

// It makes its jail when the first program is to run, and again when a container is started anew.
std::unique_ptr<RealSide> make_real_side(Kernel& kernel, const GuestSpec& spec,
                                         DescribeCommand describe);

}  // namespace misfire::guest
