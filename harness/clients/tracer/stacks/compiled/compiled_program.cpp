#include "harness/clients/tracer/stacks/compiled/compiled_program.hpp"

#include <algorithm>

#include "harness/clients/tracer/stacks/compiled/binary.hpp"

namespace misfire::tracer {

std::shared_ptr<CompiledProgram> CompiledProgram::of(const Tracee& process, OwnCode& own_code) {
  auto binary = users_binary(process.proc("exe"), process, own_code);
  if (!binary) return nullptr;
  return binary->go ? go_program(std::move(binary), own_code) : native_program(own_code);
}

bool CompiledProgram::is_worth_keeping(const StackFrame& frame) {
  return frame.file.starts_with('/') && own_code_.has(frame.file);
}

std::vector<StackFrame> CompiledProgram::follow(const Stopped& stopped, CodeFrames frames) {
  // A function that is mostly called for other work must not slow the run down.
  constexpr std::int64_t most_stops = 1000;
  // The recorder adds the program's number.
  constexpr std::uint64_t step = std::uint64_t{1} << 32;
  std::erase_if(frames, [&](const CodeFrame& frame) { return !is_worth_keeping(frame.source); });
  auto& last = last_stacks_[task_of(stopped)];
  auto before = last.rbegin();
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    auto& source = frame->source;
    const bool goes_on = before != last.rend() && before->entry == frame->entry &&
                         before->source.function == source.function;
    source.activation = goes_on ? before->source.activation : activations_ += step;
    before = goes_on && before->source.line == source.line ? before + 1 : last.rend();
    breakpoints_.set(stopped.thread, frame->entry, most_stops);
  }
  last = std::move(frames);
  std::vector<StackFrame> sources;
  for (const auto& frame : last) sources.push_back(frame.source);
  return sources;
}

CompiledProgram::Origin CompiledProgram::origin_of_call(const Tracee& thread) {
  try {
    return origin_of({thread, Syscall(thread).registers()});
  } catch (const BadAddress&) {
    return {};
  }
}

bool CompiledProgram::take_breakpoint(const Tracee& thread) {
  Stopped stopped{thread, Syscall(thread).registers(), true};
  const auto entry = --stopped.registers.rip;
  if (!breakpoints_.has(entry)) return false;
  const auto task = task_of(stopped);
  try {
    if (std::ranges::count(last_stacks_[task], entry, &CodeFrame::entry) > 0)
      follow(stopped, unwind(stopped));
    on_breakpoint(stopped);
  } catch (const BadAddress&) {
    last_stacks_.erase(task);
  }
  breakpoints_.pass(thread, stopped.registers);
  return true;
}

}  // namespace misfire::tracer
