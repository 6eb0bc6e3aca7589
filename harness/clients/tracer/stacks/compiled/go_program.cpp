// Unwinds Go by its frame pointers. net/http dials and writes on goroutines of its own, so the
// caller's stack is taken where it hands that work over.
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "harness/clients/tracer/stacks/compiled/binary.hpp"
#include "harness/clients/tracer/stacks/compiled/compiled_program.hpp"

namespace misfire::tracer {
namespace {

// One goroutine `gives` work to another, which `dials` or `writes`. Both functions have the same
// pointer among their arguments.
struct GoHook {
  enum Step { gives, dials, writes, names_stream, sleeps };
  std::string_view function;
  Step step;
  Word user_regs_struct::*argument;
};

constexpr auto receiver = &user_regs_struct::rax;
constexpr auto first_argument = &user_regs_struct::rbx;

constexpr auto go_hooks = std::to_array<GoHook>({
    {"net/http.(*Transport).queueForDial", GoHook::gives, first_argument},
    {"net/http.(*Transport).dialConnFor", GoHook::dials, first_argument},
    {"net/http.(*persistConn).roundTrip", GoHook::gives, receiver},
    {"net/http.(*persistConn).writeLoop", GoHook::writes, receiver},
    {"net/http.(*http2ClientConn).RoundTrip", GoHook::gives, first_argument},
    {"net/http.(*http2ClientConn).roundTrip", GoHook::gives, first_argument},
    {"net/http.(*http2clientStream).writeRequest", GoHook::writes, first_argument},
    {"net/http.(*http2ClientConn).writeHeaders", GoHook::names_stream, first_argument},
    {"time.Sleep", GoHook::sleeps, receiver},
});

// "example.com/app/store.(*Client).Put" becomes "store.(*Client).Put".
void drop_import_path(std::string& function) {
  function.erase(0, function.rfind('/', function.find_first_of("([")) + 1);
}

class GoProgram final : public CompiledProgram {
 public:
  GoProgram(std::shared_ptr<Binary> binary, OwnCode& own_code)
      : CompiledProgram(own_code), binary_(std::move(binary)), table_(*binary_->go) {}

  bool waits_in_place() const override { return false; }

  // The runtime starts a thread after the program has been relocated, and before any package runs.
  void on_new_thread(const Tracee& parent) override {
    if (std::exchange(has_begun_, true)) return;
    try {
      layout_ = table_.layout_in(parent);
      for (const auto& [name, offset] : table_.functions()) {
        const auto hook = std::ranges::find(go_hooks, name, &GoHook::function);
        if (hook == go_hooks.end()) continue;
        hooks_.emplace(layout_->code + offset, &*hook);
        breakpoints().set(parent, layout_->code + offset, std::numeric_limits<std::int64_t>::max());
      }
    } catch (const BadAddress&) {
      layout_.reset();
    }
  }

 private:
  // What a goroutine has taken on.
  struct Work {
    Word entry = 0;
    Word pointer = 0;
    std::int32_t stream = 0;
  };

  Word task_of(const Stopped& stopped) const override { return stopped.registers.r14; }

  // The transport's frame shows when it has sent a request again by itself.
  bool is_worth_keeping(const StackFrame& frame) override {
    return frame.function == "http.(*Transport).roundTrip" ||
           CompiledProgram::is_worth_keeping(frame);
  }

  CodeFrames unwind(const Stopped& stopped) override {
    constexpr std::size_t deepest = 1000;
    const auto& thread = stopped.thread;
    CodeFrames frames;
    auto next =
        stopped.is_at_entry ? thread.read<Word>(stopped.registers.rsp) : stopped.registers.rip;
    for (auto base = stopped.registers.rbp; layout_ && frames.size() < deepest;) {
      const auto here = table_.frames_at(next - 1, *layout_, thread);
      frames.insert(frames.end(), here.begin(), here.end());
      if (base == 0 || (here.empty() && frames.empty())) break;
      const auto [callers_base, after_call] = thread.read<std::array<Word, 2>>(base);
      base = callers_base > base ? callers_base : 0;
      next = after_call;
    }
    for (auto& frame : frames) drop_import_path(frame.source.function);
    return frames;
  }

  void on_breakpoint(const Stopped& stopped) override {
    const auto hook = hooks_.find(stopped.registers.rip);
    if (hook == hooks_.end()) return;
    const auto argument = stopped.registers.*hook->second->argument;
    switch (hook->second->step) {
      case GoHook::gives:
        given_[argument] = follow(stopped, unwind(stopped));
        break;
      case GoHook::dials:
      case GoHook::writes:
        work_[task_of(stopped)] = {hook->first, argument};
        break;
      case GoHook::names_stream:
        work_[task_of(stopped)].stream = static_cast<std::int32_t>(argument);
        break;
      case GoHook::sleeps:
        follow(stopped, unwind(stopped));
        break;
    }
  }

  Origin origin_of(const Stopped& stopped) override {
    auto frames = unwind(stopped);
    // A goroutine that has ended leaves its address to a new one.
    const auto& work = work_[task_of(stopped)];
    if (std::ranges::count(frames, work.entry, &CodeFrame::entry) == 0)
      return {follow(stopped, std::move(frames))};
    // A connection may go on to serve another request than the one for which it was dialled.
    const auto step = stopped.registers.orig_rax == SYS_connect ? GoHook::dials : GoHook::writes;
    return hooks_.at(work.entry)->step == step ? Origin{given_[work.pointer], work.stream}
                                               : Origin{};
  }

  std::shared_ptr<Binary> binary_;
  const GoTable& table_;
  bool has_begun_ = false;
  std::optional<GoTable::Layout> layout_;
  std::map<Word, const GoHook*> hooks_;            // By entry.
  std::map<Word, std::vector<StackFrame>> given_;  // By pointer.
  std::map<Word, Work> work_;                      // By goroutine.
};

}  // namespace

std::shared_ptr<CompiledProgram> go_program(std::shared_ptr<Binary> binary, OwnCode& own_code) {
  return std::make_shared<GoProgram>(std::move(binary), own_code);
}

}  // namespace misfire::tracer
