#include "harness/clients/tracer/thread/tracee.hpp"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

constexpr std::array argument_registers{&user_regs_struct::rdi, &user_regs_struct::rsi,
                                        &user_regs_struct::rdx, &user_regs_struct::r10,
                                        &user_regs_struct::r8,  &user_regs_struct::r9};

void check_transfer(ssize_t transferred, std::size_t size) {
  if (transferred < 0 && errno == EPERM)
    throw Unmodelled("a process that forbids access to its memory");
  if (transferred != static_cast<ssize_t>(size)) throw BadAddress{};
}

}  // namespace

void Tracee::read_into(Word address, void* into, std::size_t size) const {
  const iovec local{into, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  check_transfer(process_vm_readv(id_, &local, 1, &remote, 1, 0), size);
}

void Tracee::write_bytes(Word address, const void* bytes, std::size_t size) const {
  const iovec local{const_cast<void*>(bytes), size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  check_transfer(process_vm_writev(id_, &local, 1, &remote, 1, 0), size);
}

std::string Tracee::read_path(Word address, std::size_t longest) const {
  // In aligned blocks, because the page after its end may not be there.
  constexpr std::size_t block = 256;
  std::string path;
  while (path.find('\0', path.size() - std::min(path.size(), block)) == std::string::npos &&
         path.size() < longest) {
    const auto have = path.size();
    path.resize(have + block - (address + have) % block);
    read_into(address + have, &path[have], path.size() - have);
  }
  return path.substr(0, path.find('\0'));
}

std::vector<std::string> Tracee::read_words(Word address, std::size_t longest) const {
  constexpr std::size_t most_words = 1000;
  std::vector<std::string> words;
  for (Word next = address; next != 0 && words.size() < most_words; next += sizeof next) {
    const auto word = read<Word>(next);
    if (word == 0) break;
    words.push_back(read_path(word, longest));
  }
  return words;
}

std::string Tracee::proc(std::string_view rest) const {
  return fmt::format("/proc/{}/{}", id_, rest);
}

ino_t Tracee::inode_of(Word descriptor) const {
  struct stat status {};
  return stat(proc(fmt::format("fd/{}", static_cast<int>(descriptor))).c_str(), &status) == 0
             ? status.st_ino
             : 0;
}

bool seize(const Tracee& tracee) {
  const long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                       PTRACE_O_TRACEEXEC | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                       PTRACE_O_EXITKILL;
  return ptrace(PTRACE_SEIZE, tracee.id(), nullptr, options) == 0;
}

Syscall::Syscall(Tracee tracee) : tracee_(tracee) {
  if (ptrace(PTRACE_GETREGS, tracee.id(), nullptr, &registers_) != 0) throw BadAddress{};
}

Word Syscall::argument(int index) const {
  return registers_.*argument_registers.at(index);
}

void Syscall::set_number(long number) {
  registers_.orig_rax = static_cast<Word>(number);
  changed_ = true;
}

void Syscall::set_argument(int index, Word value) {
  registers_.*argument_registers.at(index) = value;
  changed_ = true;
}

void Syscall::set_result(long result) {
  registers_.rax = static_cast<Word>(result);
  changed_ = true;
}

void Syscall::answer(long result) {
  set_number(-1);
  set_result(result);
}

void Syscall::restore_arguments(const Syscall& entry) {
  set_number(entry.number());
  for (const auto argument : argument_registers) registers_.*argument = entry.registers_.*argument;
}

void Syscall::repeat_as(long number) {
  constexpr Word instruction_size = 2;
  registers_.rip -= instruction_size;
  set_result(number);
}

void Syscall::commit() {
  if (std::exchange(changed_, false)) ptrace(PTRACE_SETREGS, tracee_.id(), nullptr, &registers_);
}

// -512 to -516 are the kernel's own codes for a call that it may restart.
bool was_interrupted(long result) {
  return result == -EINTR || (result <= -512 && result >= -516);
}

std::optional<Duration> to_duration(const timespec& time) {
  if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= 1'000'000'000) return std::nullopt;
  if (time.tv_sec >= for_ever / 1s) return for_ever;
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

std::optional<Duration> to_duration(const timeval& time) {
  const auto whole = to_duration(timespec{time.tv_sec, 0});
  if (!whole || time.tv_usec < 0 || time.tv_usec > INT32_MAX) return std::nullopt;
  return *whole + std::chrono::microseconds(time.tv_usec);
}

timespec to_timespec(Duration duration) {
  return {duration / 1s, (duration % 1s).count()};
}
timeval to_timeval(Duration duration) {
  return {duration / 1s, duration % 1s / 1us};
}

}  // namespace misfire::tracer
