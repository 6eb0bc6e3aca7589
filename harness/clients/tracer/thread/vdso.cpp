#include "harness/clients/tracer/thread/vdso.hpp"

#include <elf.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include "harness/base/time.hpp"
#include "harness/clients/files/entry.hpp"

// The three functions, which are copied to the client and never run here. The constants are
// checked below.
asm(R"(
  .pushsection .rodata
  .set .Lnanoseconds, 0x70001000
  .set .Lreads_left, 0x70001008
  .set .Lepoch, 1767225600
  .set .Luptime, 86400
  .set .Lsimulated_clocks, 0xbf3
  .set .Lwall_clocks, 0x921

misfire_vdso_clock_gettime:
  mov $228, %eax
  cmp $11, %edi
  ja .Lreal_call
  mov $.Lsimulated_clocks, %ecx
  bt %edi, %ecx
  jnc .Lreal_call
  decq .Lreads_left
  js .Lreal_call
  call .Lread
  mov $.Lwall_clocks, %ecx
  bt %edi, %ecx
  jc 1f
  sub $.Lepoch - .Luptime, %rax
1:
  mov %rax, (%rsi)
  mov %rdx, 8(%rsi)
  xor %eax, %eax
  ret

misfire_vdso_gettimeofday:
  mov $96, %eax
  decq .Lreads_left
  js .Lreal_call
  test %rsi, %rsi
  jz 1f
  movq $0, (%rsi)
1:
  test %rdi, %rdi
  jz 2f
  call .Lread
  mov %rax, (%rdi)
  mov %edx, %eax
  xor %edx, %edx
  mov $1000, %ecx
  div %ecx
  mov %rax, 8(%rdi)
2:
  xor %eax, %eax
  ret

misfire_vdso_time:
  mov $201, %eax
  decq .Lreads_left
  js .Lreal_call
  call .Lread
  test %rdi, %rdi
  jz 1f
  mov %rax, (%rdi)
1:
  ret

.Lreal_call:
  syscall
  ret

# Seconds since 1970 in rax, and nanoseconds in rdx.
.Lread:
  mov .Lnanoseconds, %rax
  xor %edx, %edx
  mov $1000000000, %ecx
  div %rcx
  add $.Lepoch, %rax
  ret
misfire_vdso_end:
  .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char misfire_vdso_clock_gettime[],
    misfire_vdso_gettimeofday[], misfire_vdso_time[], misfire_vdso_end[];
}

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

constexpr Duration uptime = 86400s;
constexpr unsigned wall_clocks =
    1 << CLOCK_REALTIME | 1 << CLOCK_REALTIME_COARSE | 1 << CLOCK_REALTIME_ALARM | 1 << CLOCK_TAI;
constexpr unsigned uptime_clocks = 1 << CLOCK_MONOTONIC | 1 << CLOCK_MONOTONIC_RAW |
                                   1 << CLOCK_MONOTONIC_COARSE | 1 << CLOCK_BOOTTIME |
                                   1 << CLOCK_BOOTTIME_ALARM;
static_assert(clock_page_address == 0x70001000 && offsetof(ClockPage, reads_left) == 8);
static_assert(run_epoch == 1767225600s && wall_clocks == 0x921 &&
              (wall_clocks | uptime_clocks) == 0xbf3);
static_assert(SYS_clock_gettime == 228 && SYS_gettimeofday == 96 && SYS_time == 201);

// The least ELF that glibc, musl, Go and Rust accept: one segment, and one symbol version.
struct Image {
  Elf64_Ehdr header;
  std::array<Elf64_Phdr, 2> segments;
  std::array<Elf64_Dyn, 10> dynamic;
  std::array<Elf64_Sym, 4> symbols;
  std::array<Elf64_Word, 7> hash;
  std::array<Elf64_Half, 4> symbol_versions;
  Elf64_Verdef version;
  Elf64_Verdaux version_name;
  std::array<char, 128> names;
  alignas(16) std::array<char, 512> code;
};

Image make_image() {
  Image image{};
  image.header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                  ET_DYN,
                  EM_X86_64,
                  EV_CURRENT,
                  0,
                  offsetof(Image, segments),
                  0,
                  0,
                  sizeof(Elf64_Ehdr),
                  sizeof(Elf64_Phdr),
                  2,
                  sizeof(Elf64_Shdr),
                  0,
                  0};
  constexpr auto dynamic = offsetof(Image, dynamic);
  image.segments = {{{PT_LOAD, PF_R | PF_X, 0, 0, 0, sizeof image, sizeof image, page_size},
                     {PT_DYNAMIC, PF_R, dynamic, dynamic, dynamic, sizeof image.dynamic,
                      sizeof image.dynamic, 8}}};
  Elf64_Word names_used = 1;
  const auto add_name = [&](std::string_view name) {
    name.copy(&image.names.at(names_used), name.size());
    return std::exchange(names_used, static_cast<Elf64_Word>(names_used + name.size() + 1));
  };
  image.dynamic = {{{DT_SONAME, {add_name("linux-vdso.so.1")}},
                    {DT_HASH, {offsetof(Image, hash)}},
                    {DT_STRTAB, {offsetof(Image, names)}},
                    {DT_STRSZ, {sizeof image.names}},
                    {DT_SYMTAB, {offsetof(Image, symbols)}},
                    {DT_SYMENT, {sizeof(Elf64_Sym)}},
                    {DT_VERSYM, {offsetof(Image, symbol_versions)}},
                    {DT_VERDEF, {offsetof(Image, version)}},
                    {DT_VERDEFNUM, {1}},
                    {DT_NULL, {0}}}};
  const auto offset_of = [](const char* label) {
    return reinterpret_cast<Word>(label) - reinterpret_cast<Word>(misfire_vdso_clock_gettime);
  };
  const auto symbol = [&](std::string_view name, const char* label) {
    return Elf64_Sym{add_name(name),
                     ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                     STV_DEFAULT,
                     1,
                     offsetof(Image, code) + offset_of(label),
                     1};
  };
  image.symbols = {{{},
                    symbol("__vdso_clock_gettime", misfire_vdso_clock_gettime),
                    symbol("__vdso_gettimeofday", misfire_vdso_gettimeofday),
                    symbol("__vdso_time", misfire_vdso_time)}};
  constexpr Elf64_Word hash_of_version_name = 0x3ae75f6;
  image.symbol_versions = {0, 2, 2, 2};
  image.version = {VER_DEF_CURRENT, 0, 2, 1, hash_of_version_name, sizeof(Elf64_Verdef), 0};
  image.version_name = {add_name("LINUX_2.6"), 0};
  // One bucket and four symbols, then the bucket, then the chain through all of them.
  image.hash = {1, 4, 1, 0, 2, 3, 0};
  std::memcpy(image.code.data(), misfire_vdso_clock_gettime, offset_of(misfire_vdso_end));
  return image;
}

// Runs to the next entry or exit of a call. A signal on the way is held back in `signal`.
void run_to_syscall_stop(const Tracee& tracee, int& signal) {
  for (;;) {
    ptrace(PTRACE_SYSCALL, tracee.id(), nullptr, nullptr);
    siginfo_t seen{};
    // Its death is left for the supervisor's own wait to find.
    const auto id = static_cast<id_t>(tracee.id());
    if (waitid(P_PID, id, &seen, WEXITED | WSTOPPED | WNOWAIT | __WALL) != 0 ||
        seen.si_code != CLD_TRAPPED)
      throw BadAddress{};
    if (seen.si_status == (SIGTRAP | 0x80)) return;
    if (seen.si_status < NSIG) signal = seen.si_status;
  }
}

// Has a new program make a call, by way of a `syscall` instruction laid over its first one.
long call_before_start(const Tracee& tracee, long number, std::initializer_list<Word> arguments,
                       int& signal) {
  Syscall after_exec(tracee);
  const auto entry = after_exec.registers().rip;
  const auto first_instructions = ptrace(PTRACE_PEEKTEXT, tracee.id(), entry, nullptr);
  ptrace(PTRACE_POKETEXT, tracee.id(), entry, 0x050fL);

  auto call = after_exec;
  call.set_result(number);
  int index = 0;
  for (const Word argument : arguments) call.set_argument(index++, argument);
  call.commit();
  run_to_syscall_stop(tracee, signal);
  run_to_syscall_stop(tracee, signal);
  const auto result = Syscall(tracee).result();

  ptrace(PTRACE_POKETEXT, tracee.id(), entry, first_instructions);
  after_exec.set_result(0);
  after_exec.commit();
  return result;
}

// The stack holds argc, the arguments, a null, the environment, a null, and then these pairs.
void rewrite_auxiliary_vector(const Tracee& tracee, Random& random) {
  const auto start = Syscall(tracee).registers().rsp;
  std::vector<Word> stack;
  const auto word = [&](std::size_t index) {
    while (index >= stack.size()) {
      const auto next = start + stack.size() * sizeof(Word);
      const auto count = (page_size - next % page_size) / sizeof(Word);
      stack.resize(stack.size() + count);
      tracee.read_into(next, &stack[stack.size() - count], count * sizeof(Word));
    }
    return stack[index];
  };
  std::size_t index = word(0) + 2;
  while (word(index++) != 0) continue;
  for (; word(index) != AT_NULL; index += 2) {
    if (word(index) == AT_SYSINFO_EHDR)
      tracee.write(start + (index + 1) * sizeof(Word), vdso_address);
    // Go seeds itself from these bytes.
    if (word(index) == AT_RANDOM)
      tracee.write(word(index + 1), std::array{random.next(), random.next()});
  }
}

}  // namespace

std::optional<Duration> clock_origin(int clock) {
  const unsigned bit = clock >= 0 && clock < 32 ? 1U << clock : 0;
  if ((bit & wall_clocks) != 0) return run_epoch;
  if ((bit & uptime_clocks) != 0) return uptime;
  return std::nullopt;
}

Word Workspace::place(const Tracee& tracee, std::string_view bytes) {
  if (bytes.size() > workspace_size) throw BadAddress{};
  if (used_ + bytes.size() > workspace_size) used_ = 0;
  const auto address = workspace_address + std::exchange(used_, (used_ + bytes.size() + 7) / 8 * 8);
  tracee.write_bytes(address, bytes.data(), bytes.size());
  return address;
}

Word Workspace::place_filter(const Tracee& tracee, std::span<const sock_filter> filter) {
  const auto place_words = [&](const auto& words) {
    return place(tracee, std::string_view(reinterpret_cast<const char*>(words.data()),
                                          words.size() * sizeof words[0]));
  };
  return place_words(std::array<Word, 2>{filter.size(), place_words(filter)});
}

int install_workspace(const Tracee& tracee) {
  int signal = 0;
  run_to_syscall_stop(tracee, signal);
  constexpr Word segment_for_64_bits = 0x33;
  if (Syscall(tracee).registers().cs != segment_for_64_bits)
    throw files::CannotKeepPrivate("the files of a 32-bit program");
  const auto mapped = call_before_start(
      tracee, SYS_mmap,
      {vdso_address, 2 * page_size + workspace_size, PROT_READ | PROT_WRITE | PROT_EXEC,
       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, ~Word{0}, 0},
      signal);
  if (mapped != vdso_address)
    throw Unmodelled("a program in which misfire's clock cannot be mapped");
  return signal;
}

int install_filter(const Tracee& tracee, Word filter, int signal) {
  call_before_start(tracee, SYS_seccomp, {SECCOMP_SET_MODE_FILTER, 0, filter}, signal);
  return signal;
}

int install_vdso(const Tracee& tracee, Duration now, Random& random) {
  static const Image image = make_image();
  const int signal = install_workspace(tracee);
  tracee.write(vdso_address, image);
  tracee.write(clock_page_address, ClockPage{now.count()});
  rewrite_auxiliary_vector(tracee, random);
  return signal;
}

}  // namespace misfire::tracer
