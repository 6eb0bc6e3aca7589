// One traced thread: its registers, its memory, and the call that it has stopped in. x86-64 only.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <climits>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness/clients/system/proc_files.hpp"
#include "misfire/fault.hpp"

namespace misfire::tracer {

using Word = unsigned long long;  // As in `user_regs_struct`.

inline constexpr std::size_t longest_exec_argument = std::size_t{128} << 10;

// The client passed an address that it cannot read either, or has just been killed.
struct BadAddress : std::exception {};

// The client did something that simulated time does not cover. The run proves nothing.
struct Unmodelled : std::runtime_error {
  using runtime_error::runtime_error;
};

class Tracee {
 public:
  explicit Tracee(pid_t id) : id_(id) {}

  pid_t id() const { return id_; }

  // These throw BadAddress.
  void read_into(Word address, void* into, std::size_t size) const;
  void write_bytes(Word address, const void* bytes, std::size_t size) const;
  std::string read_path(Word address, std::size_t longest = PATH_MAX) const;
  // The start of a list such as exec takes.
  std::vector<std::string> read_words(Word address, std::size_t longest = PATH_MAX) const;

  template <class T>
  T read(Word address) const {
    T value{};
    read_into(address, &value, sizeof value);
    return value;
  }

  template <class T>
  void write(Word address, const T& value) const {
    write_bytes(address, &value, sizeof value);
  }

  // "/proc/ID/`rest`"
  std::string proc(std::string_view rest) const;
  // Of the file that its descriptor leads to. 0 if there is none.
  ino_t inode_of(Word descriptor) const;

 private:
  pid_t id_;
};

// Makes this thread its tracer, and that of all it starts. Leaves `errno` set if it cannot.
bool seize(const Tracee& tracee);

// A thread stopped at a system call's entry or exit. Changes reach it at `commit`.
class Syscall {
 public:
  explicit Syscall(Tracee tracee);

  const Tracee& tracee() const { return tracee_; }
  user_regs_struct& registers() { return registers_; }
  long number() const { return static_cast<long>(registers_.orig_rax); }
  Word argument(int index) const;
  int int_argument(int index) const { return static_cast<int>(argument(index)); }
  long result() const { return static_cast<long>(registers_.rax); }

  void set_number(long number);
  void set_argument(int index, Word value);
  void set_result(long result);
  // At the entry: the kernel skips the call, and it returns `result`.
  void answer(long result);
  // At the exit: the thread finds its registers as it left them, and a restart makes its own call.
  void restore_arguments(const Syscall& entry);
  // At the exit: the thread next makes call `number`, with the arguments as they now are.
  void repeat_as(long number);
  void commit();

 private:
  Tracee tracee_;
  user_regs_struct registers_{};
  bool changed_ = false;
};

// Whether a call's result says that a signal or a stop broke in.
bool was_interrupted(long result);
// Has the kernel make the call again, unless a signal handler runs first: then it gives EINTR.
inline constexpr long restart_unless_handled = -514;

// Longer than any run. Sums of two of these do not overflow.
inline constexpr Duration for_ever = std::chrono::hours(24 * 365 * 100);

// Nothing if the value is invalid.
std::optional<Duration> to_duration(const timespec& time);
std::optional<Duration> to_duration(const timeval& time);
timespec to_timespec(Duration duration);
timeval to_timeval(Duration duration);

}  // namespace misfire::tracer
