// Unwinds with libdw, by the tables that exceptions use.
#include <elfutils/libdwfl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "harness/clients/tracer/stacks/compiled/binary.hpp"
#include "harness/clients/tracer/stacks/compiled/compiled_program.hpp"

namespace misfire::tracer {
namespace {

// What libdw's callbacks share while one stack is walked.
struct Walk {
  const Tracee* thread = nullptr;
  user_regs_struct registers{};
  std::vector<Word> addresses{};  // One within each frame's current instruction.
};

// With libdw's standard search for debug information, it could ask a server.
constexpr Dwfl_Callbacks local_files_only{
    .find_elf = dwfl_linux_proc_find_elf,
    .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                         GElf_Word, char**) { return -1; },
    .section_address = nullptr,
    .debuginfo_path = nullptr};

bool read_word(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* walk) {
  try {
    *word = static_cast<Walk*>(walk)->thread->read<Word>(address);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool give_registers(Dwfl_Thread* thread, void* walk) {
  const auto& all = static_cast<Walk*>(walk)->registers;
  const std::array<Dwarf_Word, 17> in_dwarfs_order{
      all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8,
      all.r9,  all.r10, all.r11, all.r12, all.r13, all.r14, all.r15, all.rip};
  return dwfl_thread_state_registers(thread, 0, in_dwarfs_order.size(), in_dwarfs_order.data());
}

constexpr Dwfl_Thread_Callbacks stopped_thread{
    .next_thread = [](Dwfl*, void*, void**) { return 0; },
    .get_thread =
        [](Dwfl*, pid_t, void* walk, void** for_thread) {
          *for_thread = walk;
          return true;
        },
    .memory_read = read_word,
    .set_initial_registers = give_registers,
    .detach = nullptr,
    .thread_detach = nullptr};

int note_frame(Dwfl_Frame* frame, void* walk) {
  constexpr std::size_t deepest = 1000;
  auto& addresses = static_cast<Walk*>(walk)->addresses;
  Dwarf_Addr address = 0;
  bool is_current = false;
  if (!dwfl_frame_pc(frame, &address, &is_current)) return DWARF_CB_ABORT;
  addresses.push_back(is_current ? address : address - 1);
  return addresses.size() < deepest ? DWARF_CB_OK : DWARF_CB_ABORT;
}

class NativeProgram final : public CompiledProgram {
 public:
  using CompiledProgram::CompiledProgram;

  bool waits_in_place() const override { return true; }

 private:
  Word task_of(const Stopped& stopped) const override { return stopped.thread.id(); }

  CodeFrames unwind(const Stopped& stopped) override {
    walk_ = {&stopped.thread, stopped.registers};
    // glibc's table for clone ends before the two bytes of the system call.
    if (const auto call = stopped.registers.orig_rax; call == SYS_clone || call == SYS_clone3)
      walk_.registers.rip -= 3;
    if (!walk_stack()) {
      read_mappings();
      walk_stack();
    }
    CodeFrames frames;
    for (std::size_t i = stopped.is_at_entry ? 1 : 0; i < walk_.addresses.size(); ++i) {
      auto* module = dwfl_addrmodule(session_.get(), walk_.addresses[i]);
      Dwarf_Addr shift = 0;
      // Beyond code that is in no file, libdw only guesses.
      if (dwfl_module_getelf(module, &shift) == nullptr) break;
      auto* debug_info = debug_info_of(module);
      if (debug_info == nullptr) continue;
      for (const auto& frame : debug_info->frames_at(walk_.addresses[i] - shift))
        frames.push_back({frame.source, frame.entry + shift});
    }
    return frames;
  }

  // Returns whether it reached the stack's end, which a library that is new keeps it from.
  bool walk_stack() {
    walk_.addresses.clear();
    return dwfl_getthread_frames(session_.get(), walk_.thread->id(), note_frame, &walk_) == 0 &&
           std::ranges::all_of(walk_.addresses, [&](Word address) {
             return dwfl_addrmodule(session_.get(), address) != nullptr;
           });
  }

  void read_mappings() {
    const auto id = walk_.thread->id();
    dwfl_report_begin(session_.get());
    dwfl_linux_proc_report(session_.get(), id);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    if (dwfl_pid(session_.get()) < 0)
      dwfl_attach_state(session_.get(), nullptr, id, &stopped_thread, &walk_);
  }

  DebugInfo* debug_info_of(Dwfl_Module* module) {
    const auto [entry, is_new] = binaries_.try_emplace(
        dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
    auto& [path, binary] = *entry;
    if (is_new) binary = users_binary(path, *walk_.thread, own_code());
    return binary && binary->debug_info ? &*binary->debug_info : nullptr;
  }

  Walk walk_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{dwfl_begin(&local_files_only), dwfl_end};
  std::map<std::string, std::shared_ptr<Binary>> binaries_;
};

}  // namespace

std::shared_ptr<CompiledProgram> native_program(OwnCode& own_code) {
  return std::make_shared<NativeProgram>(own_code);
}

}  // namespace misfire::tracer
