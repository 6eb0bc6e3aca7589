#include "harness/clients/tracer/time/terminal_barrier.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cstdlib>

namespace misfire::tracer {

TerminalBarrier::TerminalBarrier()
    : master_(checked(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "opening a terminal")) {
  unlockpt(master_.get());
  slave_ = Descriptor(checked(ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC),
                              "opening a terminal"));
}

void TerminalBarrier::wait() const {
  // There and back, and once more for work that was begun but had to wait for a CPU.
  for (int trip = 0; trip < 3; ++trip) {
    char byte = '.';
    checked(write(slave_.get(), &byte, 1), "writing to a terminal");
    checked(read(master_.get(), &byte, 1), "reading from a terminal");
  }
}

}  // namespace misfire::tracer
