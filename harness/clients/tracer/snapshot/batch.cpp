#include "harness/clients/tracer/snapshot/batch.hpp"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/thread/vdso.hpp"

// Copied to the client, and never run here. It makes the call in the row at rbx, and then the next.
asm(R"(
  .pushsection .rodata
misfire_batch_loop:
  mov (%rbx), %rax
  mov 8(%rbx), %rdi
  mov 16(%rbx), %rsi
  mov 24(%rbx), %rdx
  mov 32(%rbx), %r10
  mov 40(%rbx), %r8
  mov 48(%rbx), %r9
  syscall
  mov %rax, 56(%rbx)
  add $64, %rbx
  jmp misfire_batch_loop
misfire_batch_park:
  mov $34, %eax
  syscall
  jmp misfire_batch_park
misfire_batch_end:
  .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char misfire_batch_loop[], misfire_batch_park[],
    misfire_batch_end[];
}

namespace misfire::tracer {
namespace {

static_assert(SYS_pause == 34);

constexpr Word code_address = workspace_address;
constexpr Word rows_address = workspace_address + page_size;
constexpr Word data_address = workspace_address + workspace_size / 4;
constexpr int own_threads = __WALL | __WNOTHREAD;

Word offset_in_code(const char* label) {
  return reinterpret_cast<Word>(label) - reinterpret_cast<Word>(misfire_batch_loop);
}

void jump(const Tracee& tracee, Word address) {
  Syscall state(tracee);
  state.registers().rip = address;
  state.registers().rbx = rows_address;
  // So that the kernel neither makes nor restarts the call that it was in.
  state.set_number(-1);
  state.commit();
}

}  // namespace

int StopQueue::next(const Tracee& tracee) {
  while (!seen_.contains(tracee.id())) {
    siginfo_t change{};
    if (waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOWAIT | own_threads) != 0 &&
        errno == EINTR)
      continue;
    if (change.si_code != CLD_TRAPPED && change.si_code != CLD_STOPPED)
      throw SnapshotError("the client died while it was being copied");
    int status = 0;
    if (waitpid(change.si_pid, &status, WNOHANG | own_threads) > 0) seen_[change.si_pid] = status;
  }
  return seen_.extract(tracee.id()).mapped();
}

Batch::Call Batch::add(long number, const Arguments& arguments, bool required) {
  if (required) required_.push_back(rows_.size());
  rows_.push_back({number, arguments});
  return Call{rows_.size() - 1};
}

Word Batch::place_bytes(std::string_view bytes) {
  data_.resize((data_.size() + 7) / 8 * 8);
  data_ += bytes;
  return data_address + data_.size() - bytes.size();
}

std::string_view Batch::bytes_at(Word address, std::size_t size) const {
  return std::string_view(data_).substr(address - data_address, size);
}

void Batch::run(const Tracee& tracee, StopQueue& stops) {
  static_assert(sizeof(Row) == 64);
  // The filter stops the thread there. A breakpoint would reset the client's handler of SIGTRAP.
  const auto last_row = rows_address + rows_.size() * sizeof(Row);
  rows_.push_back({SYS_time});
  const auto size = rows_.size() * sizeof(Row);
  if (rows_address + size > data_address ||
      data_address + data_.size() > workspace_address + workspace_size)
    throw SnapshotError("the client has too many descriptors or mappings");
  tracee.write_bytes(code_address, misfire_batch_loop, offset_in_code(misfire_batch_end));
  tracee.write_bytes(rows_address, rows_.data(), size);
  tracee.write_bytes(data_address, data_.data(), data_.size());
  jump(tracee, code_address);
  for (bool done = false; !done;) {
    ptrace(PTRACE_CONT, tracee.id(), nullptr, nullptr);
    const int event = stops.next(tracee) >> 16;
    if (event == 0) throw SnapshotError("the client got a signal while it was being copied");
    done = event == PTRACE_EVENT_SECCOMP && Syscall(tracee).registers().rbx == last_row;
  }
  tracee.read_into(rows_address, rows_.data(), size);
  tracee.read_into(data_address, data_.data(), data_.size());
  for (const auto index : required_) {
    const auto& row = rows_[index];
    if (row.result >= 0) continue;
    throw SnapshotError(
        fmt::format("system call {} failed while {} was being copied ({})", row.number,
                    std::prev(subjects_.upper_bound(index))->second,
                    std::generic_category().message(static_cast<int>(-row.result))));
  }
}

void park(const Tracee& tracee) {
  jump(tracee, code_address + offset_in_code(misfire_batch_park));
  ptrace(PTRACE_DETACH, tracee.id(), nullptr, nullptr);
}

}  // namespace misfire::tracer
