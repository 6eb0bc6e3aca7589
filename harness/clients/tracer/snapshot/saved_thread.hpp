// What the kernel knows of a thread. A fork keeps only one, so a copy makes the others again.
#pragma once

#include <csignal>

#include "harness/clients/tracer/snapshot/batch.hpp"

namespace misfire::tracer {

class SavedThread {
 public:
  // For a stopped thread, which is to go on by making `call` again. Blocks its signals.
  SavedThread(Syscall call, bool is_main, StopQueue& stops);

  const user_regs_struct& registers() const { return registers_; }

  // In a copy's main thread. The result is the new thread's id.
  Batch::Call add_birth_to(Batch& batch) const;
  // Leaves it stopped, ready to go on.
  void restore_in(const Tracee& thread, bool is_main, StopQueue& stops) const;

 private:
  // As PTRACE_GET_RSEQ_CONFIGURATION gives it.
  struct RestartableSequences {
    Word address = 0;
    std::uint32_t size = 0;
    std::uint32_t signature = 0;
    Word unused = 0;
  };

  user_regs_struct registers_{};
  std::string vector_registers_;
  Word blocked_signals_ = 0;
  stack_t signal_stack_{};
  Word cleared_at_exit_ = 0;
  Word robust_list_ = 0;
  Word robust_list_size_ = 0;
  RestartableSequences sequences_;
  std::array<char, 16> name_{};
};

}  // namespace misfire::tracer
