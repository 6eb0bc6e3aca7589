#include "harness/clients/tracer/children/replayed_child.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "harness/clients/tracer/thread/vdso.hpp"

namespace misfire::tracer {
namespace {

// again: mov $SYS_times, %eax; syscall; jmp again. Any call would do at which the filter stops.
constexpr auto asking_loop =
    std::to_array<std::uint8_t>({0xb8, SYS_times, 0, 0, 0, 0x0f, 0x05, 0xeb, 0xf7});
constexpr Word text_address = workspace_address + page_size;

}  // namespace

ReplayedChild::ReplayedChild(const Tracee& process, const RunContext& context,
                             std::vector<const ChildRecording*> recordings)
    : process_(process),
      player_(context.world, context.bridge, context.particulars, std::move(recordings)) {
  process.write(workspace_address, asking_loop);
  Syscall after_exec(process);
  after_exec.registers().rip = workspace_address;
  after_exec.set_result(0);
  after_exec.commit();
}

bool ReplayedChild::advance() {
  const auto before = to_do_.size();
  player_.advance(to_do_);
  if (to_do_.size() == before) return false;
  if (state_ == State::pausing) ptrace(PTRACE_INTERRUPT, process_.id(), nullptr, nullptr);
  return true;
}

void ReplayedChild::on_entry(Syscall& call) {
  if (to_do_.empty()) {
    state_ = State::pausing;
    return call.set_number(SYS_pause);
  }
  const auto& next = to_do_.front();
  if (next.kind == Recording::Event::exited) {
    call.set_number(SYS_exit_group);
    return call.set_argument(0, next.value);
  }
  const auto text = std::string_view(next.text).substr(printed_, workspace_size - page_size);
  process_.write_bytes(text_address, text.data(), text.size());
  state_ = State::printing;
  call.set_number(SYS_write);
  call.set_argument(0, next.connection);
  call.set_argument(1, text_address);
  call.set_argument(2, text.size());
}

void ReplayedChild::on_exit(Syscall& call) {
  const auto result = call.result();
  // Or the kernel would make an interrupted call again.
  call.set_result(0);
  if (std::exchange(state_, State::asking) != State::printing || was_interrupted(result)) return;
  if (result < 0) throw player_.divergence();
  printed_ += result;
  if (printed_ < to_do_.front().text.size()) return;
  printed_ = 0;
  to_do_.pop_front();
}

void ReplayedChild::on_end(int status) const {
  if (!WIFEXITED(status)) throw player_.divergence();
}

std::vector<const ChildRecording*> with_files_unchanged(
    std::vector<const ChildRecording*> recordings, const RunContext& context) {
  auto& view = context.view;
  std::erase_if(recordings, [&](const ChildRecording* child) {
    return std::ranges::any_of(child->files, [&](const auto& file) {
      const auto& [path, is_listed] = file.first;
      return hash_of_file(view, context.particulars.restore(path), is_listed) != file.second;
    });
  });
  return recordings;
}

}  // namespace misfire::tracer
