// Takes the stacks of a program that was compiled from the user's code. No adapter runs inside it,
// so its stopped threads are read from outside.
//
// A frame's place on the stack does not tell one call of a function from the next. So each function
// on a request's stack gets a breakpoint, and the stack is read again there and at each sleep. A
// call keeps its activation until it is missing from one of those stacks.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "harness/clients/process/own_code.hpp"
#include "harness/clients/tracer/stacks/compiled/breakpoints.hpp"
#include "harness/clients/tracer/stacks/compiled/code_frame.hpp"

namespace misfire::tracer {

struct Binary;

class CompiledProgram {
 public:
  struct Origin {
    std::vector<StackFrame> frames{};
    std::int32_t stream = 0;  // For HTTP/2.
  };

  // For the stop after an exec. Null for a program that has none of the user's source files.
  static std::shared_ptr<CompiledProgram> of(const Tracee& process, OwnCode& own_code);
  explicit CompiledProgram(OwnCode& own_code) : own_code_(own_code) {}
  virtual ~CompiledProgram() = default;

  // Whether its sleeps, and the waits of its event loops, are system calls of the waiting code.
  virtual bool waits_in_place() const = 0;
  virtual void on_new_thread(const Tracee& /*parent*/) {}
  // The code for which a stopped thread is making its system call. No frames if it is not known.
  Origin origin_of_call(const Tracee& thread);
  // For a thread that has got SIGTRAP. Returns whether that was misfire's, and must be dropped.
  bool take_breakpoint(const Tracee& thread);

 protected:
  struct Stopped {
    const Tracee& thread;
    user_regs_struct registers;
    bool is_at_entry = false;  // At a breakpoint, and not in a system call.
  };

  // The thread or goroutine that is running.
  virtual Word task_of(const Stopped& stopped) const = 0;
  // Leaves out a function that is being entered. Like the next two, it may throw BadAddress.
  virtual CodeFrames unwind(const Stopped& stopped) = 0;
  virtual Origin origin_of(const Stopped& stopped) { return {follow(stopped, unwind(stopped))}; }
  virtual void on_breakpoint(const Stopped& /*stopped*/) {}
  virtual bool is_worth_keeping(const StackFrame& frame);

  // Those of the task's frames that are worth keeping, with their activations.
  std::vector<StackFrame> follow(const Stopped& stopped, CodeFrames frames);
  OwnCode& own_code() { return own_code_; }
  Breakpoints& breakpoints() { return breakpoints_; }

 private:
  OwnCode& own_code_;
  Breakpoints breakpoints_;
  std::map<Word, CodeFrames> last_stacks_;  // By task.
  std::uint64_t activations_ = 0;
};

std::shared_ptr<CompiledProgram> go_program(std::shared_ptr<Binary> binary, OwnCode& own_code);
// C, C++, Rust and whatever else has DWARF.
std::shared_ptr<CompiledProgram> native_program(OwnCode& own_code);

}  // namespace misfire::tracer
