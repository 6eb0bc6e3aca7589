// How a program was started, as /proc tells it just after the exec.
#pragma once

#include <map>

#include "harness/clients/children/child_recording.hpp"
#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

struct ProgramSetup {
  ProgramSetup(const Tracee& process, const Particulars& particulars, const files::View& view);

  // Of its file, arguments, environment and folder, and of the kinds of its descriptors.
  std::uint64_t key = 0;
  // The lowest of its descriptors that leads to each file, pipe or socket. /dev/null is left out.
  std::map<files::FileId, int> inherited;
};

// Nothing if it is closed or leads to /dev/null.
std::optional<struct stat> status_of_descriptor(const Tracee& process, int descriptor);

}  // namespace misfire::tracer
