#include "harness/process/clocks.hpp"
#include "harness/text/input_error.hpp"

namespace misfire {

Exit run_on_simulated_clock(const Stage&, Launch, const std::vector<std::string>&) {
  throw InputError("simulated time for child programs is not built yet; use --clock real");
}

}  // namespace misfire
