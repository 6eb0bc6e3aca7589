// The supervisor knows the registers and system calls of x86-64 only.
#ifndef __x86_64__

#include "harness/clients/run/jails.hpp"
#include "harness/clients/run/run_context.hpp"

namespace misfire {

std::vector<sock_filter> filter_for(Clock, bool, Recorded) {
  throw CannotTrace("a processor other than x86-64", ENOTSUP);
}

std::unique_ptr<FileTracer> trace_files(const RunContext&) {
  throw std::logic_error("there is no supervisor on this architecture");
}

void run_on_simulated_clock(const RunContext&, const std::string&,
                            const std::vector<std::string>&) {
  throw std::logic_error("there is no supervisor on this architecture");
}

std::unique_ptr<Jail> make_jail(WorldView&, const JailSpec&, JailWatcher&) {
  throw std::logic_error("there is no supervisor on this architecture");
}

void check_that_jails_work() {
  throw InputError("this processor cannot run a real guest");
}

}  // namespace misfire

#endif
