// How a runtime's adapter tells misfire of a stack. It asks for the status of a path that cannot
// exist, which every language can do, and which stops at the supervisor:
//
//   /proc/misfire-stack/TARGET <RS> FRAME <RS> FRAME ...       RS is byte 0x1e, and US is 0x1f
//   FRAME: FILE <US> LINE <US> FUNCTION <US> ACTIVATION <US> STARTED
//
// TARGET is a socket's descriptor, for the next request on it; DESCRIPTOR:STREAM, for an HTTP/2
// stream; "connect", for the thread's next connection; or "child", for each program that the thread
// starts from now on. Frames come innermost first. ACTIVATION is any text that tells this call of
// the function from the others in the program, or empty. STARTED is empty for a live frame.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"
#include "harness/history/stack.hpp"

namespace misfire::tracer {

struct Marker {
  enum class Target { socket, connect, child };
  Target target = Target::child;
  int descriptor = -1;
  std::int32_t stream = 0;
  std::vector<StackFrame> frames{};
};

// At a call's entry. Nothing if the call is no marker.
std::optional<Marker> read_marker(const Syscall& call);
// A test runner's adapter tells which test is running in the same way, with
// /proc/misfire-mark/TEXT. Empty if the call is no such mark.
std::string read_mark(const Syscall& call);

}  // namespace misfire::tracer
