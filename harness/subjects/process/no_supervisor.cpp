// The supervisor knows the registers and system calls of x86-64 only.
#ifndef __x86_64__

#include "harness/base/input_error.hpp"
#include "harness/subjects/process/clocks.hpp"

namespace misfire {

Exit run_on_simulated_clock(const Stage&, Launch, const std::vector<std::string>&) {
  throw InputError("simulated time for child programs needs x86-64; use --clock real");
}

}  // namespace misfire

#endif
