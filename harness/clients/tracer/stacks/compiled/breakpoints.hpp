// Stops a program's threads where they enter a function. misfire carries out the instruction that a
// breakpoint covers, so the breakpoint stays in place and no other thread can slip past it. A fork
// has the same addresses, and shares this object.
#pragma once

#include <functional>
#include <map>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

class Breakpoints {
 public:
  // Does the work of an instruction. Throws BadAddress.
  using Instruction = std::function<void(user_regs_struct&, const Tracee&)>;

  // It is taken out after that many `stops`. Returns false for a function that begins in an
  // unusual way.
  bool set(const Tracee& thread, Word entry, std::int64_t stops);
  bool has(Word entry) const { return all_.contains(entry); }
  // Moves a thread past the breakpoint at `registers.rip`.
  void pass(const Tracee& thread, user_regs_struct registers);

 private:
  struct Breakpoint {
    std::uint8_t covered = 0;
    Instruction instruction;
    std::int64_t stops_left = 0;
  };

  std::map<Word, Breakpoint> all_;
};

}  // namespace misfire::tracer
