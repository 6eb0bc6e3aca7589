#include "harness/clients/tracer/stacks/compiled/breakpoints.hpp"

#include <sys/ptrace.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace misfire::tracer {
namespace {

using Registers = user_regs_struct;

Breakpoints::Instruction push(Word number, Word size) {
  constexpr std::array numbered{&Registers::rax, &Registers::rcx, &Registers::rdx, &Registers::rbx,
                                &Registers::rsp, &Registers::rbp, &Registers::rsi, &Registers::rdi,
                                &Registers::r8,  &Registers::r9,  &Registers::r10, &Registers::r11,
                                &Registers::r12, &Registers::r13, &Registers::r14, &Registers::r15};
  return [size, source = numbered.at(number)](Registers& registers, const Tracee& thread) {
    thread.write(registers.rsp - sizeof(Word), registers.*source);
    registers.rsp -= sizeof(Word);
    registers.rip += size;
  };
}

// No function reads the flags that such a first instruction sets.
Breakpoints::Instruction offset_from_stack(Word Registers::*target, std::int64_t by, Word size) {
  return [=](Registers& registers, const Tracee&) {
    registers.*target = registers.rsp + static_cast<Word>(by);
    registers.rip += size;
  };
}

// Go's check for room on the stack. The jump that follows reads only these two flags.
void compare_with_stack_guard(Registers& registers, const Tracee& thread) {
  constexpr Word carry = 0x01;
  constexpr Word zero = 0x40;
  const auto guard = thread.read<Word>(registers.r14 + 16);
  registers.eflags &= ~(carry | zero);
  registers.eflags |= registers.rsp < guard ? carry : registers.rsp == guard ? zero : 0;
  registers.rip += 4;
}

// Knows the instructions with which compilers begin a function that calls others.
Breakpoints::Instruction decode(Word code) {
  const auto begins = [&](std::initializer_list<std::uint8_t> bytes) {
    int at = 0;
    return std::ranges::all_of(bytes, [&](auto byte) { return (code >> 8 * at++ & 0xff) == byte; });
  };
  const auto byte_at = [&](int at) {
    return std::int64_t{static_cast<std::int8_t>(code >> 8 * at)};
  };
  const auto int_at = [&](int at) {
    return std::int64_t{static_cast<std::int32_t>(code >> 8 * at)};
  };
  constexpr auto rsp = &Registers::rsp;
  constexpr auto r12 = &Registers::r12;
  if ((code & 0xf8) == 0x50) return push(code & 7, 1);
  if ((code & 0xf8ff) == 0x5041) return push(8 + (code >> 8 & 7), 2);
  if (begins({0xf3, 0x0f, 0x1e, 0xfa})) return offset_from_stack(rsp, 0, 4);           // endbr64
  if (begins({0x48, 0x83, 0xec})) return offset_from_stack(rsp, -byte_at(3), 4);       // sub
  if (begins({0x48, 0x81, 0xec})) return offset_from_stack(rsp, -int_at(3), 7);        // sub
  if (begins({0x4c, 0x8d, 0x64, 0x24})) return offset_from_stack(r12, byte_at(4), 5);  // lea
  if (begins({0x4c, 0x8d, 0xa4, 0x24})) return offset_from_stack(r12, int_at(4), 8);   // lea
  if (begins({0x49, 0x89, 0xe4})) return offset_from_stack(r12, 0, 3);                 // mov
  if (begins({0x49, 0x3b, 0x66, 0x10})) return compare_with_stack_guard;
  return nullptr;
}

// Only ptrace may write to code, and only a word at a time.
bool put_byte(const Tracee& thread, Word address, std::uint8_t byte) {
  errno = 0;
  const auto word = static_cast<Word>(ptrace(PTRACE_PEEKTEXT, thread.id(), address, nullptr));
  const auto wanted = (word & ~Word{0xff}) | byte;
  return errno == 0 &&
         (word == wanted || ptrace(PTRACE_POKETEXT, thread.id(), address, wanted) == 0);
}

}  // namespace

bool Breakpoints::set(const Tracee& thread, Word entry, std::int64_t stops) {
  constexpr std::uint8_t int3 = 0xcc;
  // Another library may have been loaded where an old breakpoint was.
  if (const auto code = thread.read<Word>(entry); !has(entry) || (code & 0xff) != int3) {
    auto instruction = decode(code);
    if (!instruction) return false;
    all_[entry] = {static_cast<std::uint8_t>(code), std::move(instruction)};
  }
  auto& left = all_[entry].stops_left;
  left = std::max(left, stops);
  return put_byte(thread, entry, int3);
}

void Breakpoints::pass(const Tracee& thread, user_regs_struct registers) {
  const auto entry = registers.rip;
  auto& breakpoint = all_.at(entry);
  bool stays = --breakpoint.stops_left > 0;
  try {
    breakpoint.instruction(registers, thread);
  } catch (const BadAddress&) {
    stays = false;  // The stack has to grow, so the thread must do this itself.
  }
  if (!stays) put_byte(thread, entry, breakpoint.covered);
  ptrace(PTRACE_SETREGS, thread.id(), nullptr, &registers);
}

}  // namespace misfire::tracer
