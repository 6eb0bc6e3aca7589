// System calls for a process that shares misfire's memory but has no thread-local storage of its
// own, and so must not set `errno` while the thread that started it runs.
#pragma once

#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <climits>
#include <memory>

namespace misfire::tracer {

// Returns the result, or minus the error.
template <class... Arguments>
long bare_call(long number, Arguments... arguments) {
  const std::array<long, 6> words{(long)arguments...};
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

// A number by which two threads or such processes take turns.
class Baton {
 public:
  // The kernel sets this when the process that was started with the baton ends or makes an exec.
  static constexpr int gone = 0;

  explicit Baton(int first) : value_(first) {}

  int value() const { return value_; }
  void pass(int from, int to) {
    if (value_.compare_exchange_strong(from, to))
      bare_call(SYS_futex, &value_, FUTEX_WAKE, INT_MAX);
  }
  int wait_while(int value) {
    while (value_ == value) bare_call(SYS_futex, &value_, FUTEX_WAIT, value, 0);
    return value_;
  }
  const void* address() const { return &value_; }

 private:
  std::atomic<int> value_;
};

// A process that runs a function in misfire's memory, with the descriptors of its parent.
class BareProcess {
 public:
  explicit BareProcess(std::size_t stack_size)
      : stack_(std::make_unique_for_overwrite<char[]>(stack_size)), stack_size_(stack_size) {}

  // Returns its pid, or minus the error. `body` must not return.
  pid_t start(clone_args arguments, const Baton& baton, void (*body)(void*), void* data) {
    arguments.flags |= CLONE_VM | CLONE_FILES | CLONE_CHILD_CLEARTID;
    arguments.child_tid = reinterpret_cast<__u64>(baton.address());
    arguments.stack = reinterpret_cast<__u64>(stack_.get());
    arguments.stack_size = stack_size_;
    long result = SYS_clone3;
    register void (*function)(void*) asm("r8") = body;
    register void* argument asm("r9") = data;
    asm volatile(
        "syscall\n"
        "test %%rax, %%rax\n"
        "jnz 1f\n"
        "xor %%ebp, %%ebp\n"
        "mov %%r9, %%rdi\n"
        "call *%%r8\n"
        "ud2\n"
        "1:"
        : "+a"(result)
        : "D"(&arguments), "S"(sizeof arguments), "r"(function), "r"(argument)
        : "rcx", "r11", "memory");
    return static_cast<pid_t>(result);
  }

 private:
  std::unique_ptr<char[]> stack_;
  std::size_t stack_size_;
};

}  // namespace misfire::tracer
