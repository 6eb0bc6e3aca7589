#include "harness/clients/tracer/snapshot/saved_thread.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/snapshot/mappings.hpp"

namespace misfire::tracer {
namespace {

// The C library may be older than these.
constexpr long get_rseq_configuration = 0x420f;
constexpr long rseq_call = 334;

template <class Address, class Data>
bool ask_kernel(long request, const Tracee& tracee, Address address, Data* data) {
  return syscall(SYS_ptrace, request, tracee.id(), static_cast<long>(address), data) >= 0;
}

}  // namespace

SavedThread::SavedThread(Syscall call, bool is_main, StopQueue& stops) {
  const auto& tracee = call.tracee();
  // Of the calls that the kernel resumes under another number, only poll reaches it as it was.
  call.repeat_as(call.number() == SYS_restart_syscall ? SYS_poll : call.number());
  call.set_number(-1);
  registers_ = call.registers();

  constexpr std::size_t largest_vector_registers = 32768;
  vector_registers_.resize(largest_vector_registers);
  iovec span{vector_registers_.data(), vector_registers_.size()};
  const Word all_signals = ~Word{0};
  if (!ask_kernel(PTRACE_GETREGSET, tracee, NT_X86_XSTATE, &span) ||
      !ask_kernel(PTRACE_GETSIGMASK, tracee, sizeof(Word), &blocked_signals_) ||
      !ask_kernel(PTRACE_SETSIGMASK, tracee, sizeof(Word), &all_signals))
    throw SnapshotError("this kernel does not show a thread's registers");
  vector_registers_.resize(span.iov_len);

  Batch batch;
  const auto stack = batch.place(signal_stack_);
  const auto cleared = batch.place(Word{});
  const auto list = batch.place(Word{});
  const auto list_size = batch.place(Word{});
  const auto name = batch.place(name_);
  batch.must(SYS_sigaltstack, 0, stack);
  const auto knows_cleared = batch.may(SYS_prctl, PR_GET_TID_ADDRESS, cleared);
  batch.may(SYS_get_robust_list, 0, list, list_size);
  batch.must(SYS_prctl, PR_GET_NAME, name);
  batch.run(tracee, stops);
  const bool knows_sequences =
      ask_kernel(get_rseq_configuration, tracee, sizeof sequences_, &sequences_);
  if (!is_main && (!knows_sequences || batch.result(knows_cleared) != 0)) {
    throw SnapshotError(fmt::format(
        "the client has a thread in {}, and copying threads needs Linux 5.13 or later, built with "
        "CONFIG_CHECKPOINT_RESTORE",
        library_of(registers_, tracee, mappings_of(tracee))));
  }
  signal_stack_ = batch.value_at<stack_t>(stack);
  signal_stack_.ss_flags &= ~SS_ONSTACK;
  cleared_at_exit_ = batch.value_at<Word>(cleared);
  robust_list_ = batch.value_at<Word>(list);
  robust_list_size_ = batch.value_at<Word>(list_size);
  name_ = batch.value_at<decltype(name_)>(name);
}

Batch::Call SavedThread::add_birth_to(Batch& batch) const {
  constexpr int as_a_thread =
      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  return batch.must(SYS_clone, as_a_thread, registers_.rsp);
}

void SavedThread::restore_in(const Tracee& thread, bool is_main, StopQueue& stops) const {
  Batch batch;
  batch.must(SYS_set_tid_address, cleared_at_exit_);
  if (robust_list_ != 0) batch.must(SYS_set_robust_list, robust_list_, robust_list_size_);
  // The main thread has had these from the fork.
  if (!is_main) {
    batch.must(SYS_sigaltstack, batch.place(signal_stack_));
    batch.must(SYS_prctl, PR_SET_NAME, batch.place(name_));
    if (sequences_.address != 0)
      batch.must(rseq_call, sequences_.address, sequences_.size, 0, sequences_.signature);
  }
  batch.run(thread, stops);
  iovec span{const_cast<char*>(vector_registers_.data()), vector_registers_.size()};
  if (!ask_kernel(PTRACE_SETREGS, thread, 0, &registers_) ||
      !ask_kernel(PTRACE_SETREGSET, thread, NT_X86_XSTATE, &span) ||
      !ask_kernel(PTRACE_SETSIGMASK, thread, sizeof(Word), &blocked_signals_))
    throw SnapshotError("this kernel does not set a thread's registers");
}

}  // namespace misfire::tracer
