// The supervisor knows the registers and system calls of x86-64 only.
#ifndef __x86_64__

#include "harness/base/input_error.hpp"
#include "harness/subjects/process/clocks.hpp"

namespace misfire {

std::vector<sock_filter> filter_for_simulated_clock(ExtraStops) {
  throw InputError("simulated time for child programs needs x86-64; use --clock real");
}

WrittenFiles run_on_simulated_clock(const Stage&, const std::string&,
                                    const std::vector<std::string>&, Course&) {
  throw std::logic_error("there is no supervisor on this architecture");
}

}  // namespace misfire

#endif
