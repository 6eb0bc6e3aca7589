// The supervisor's part in recording and replaying the programs that a client starts.
#include <algorithm>

#include "harness/clients/tracer/tree/process_tree.hpp"

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

// It changes every field of a date and a time.
constexpr Duration other_clock = 24h * 398 + 7h + 13min + 29s + 654'321us;

}  // namespace

int ProcessTree::begin_child_program(Thread& thread) {
  auto& segment = context_.segment;
  const auto& [record_to, to_vary, replays] = segment.children;
  const auto id = thread.tracee.id();
  ProgramSetup setup(thread.tracee, context_.particulars, files_.view);
  const auto key = setup.key;
  if (to_vary != nullptr && to_vary->contains(key)) {
    thread.clock_offset = other_clock;
    thread.random.emplace(thread.random->next(), "another run");
  }
  const int signal = install_vdso(thread.tracee, published_ + thread.clock_offset, *thread.random);
  const auto nth = segment.recording.count_start_of(key);
  if (children_) children_->on_exec(id, std::move(setup));
  if (replays == nullptr || signal != 0) return signal;
  // Or a fault's target might be counted wrongly.
  context_.bridge.catch_up();
  auto recordings = with_files_unchanged(replays->for_start(key, nth, world_.ledger()), context_);
  if (recordings.empty()) return 0;
  replayed_.try_emplace(id, thread.tracee, context_, std::move(recordings));
  advance_replayed_children();
  return 0;
}

bool ProcessTree::advance_replayed_children() {
  bool has_woken_any = false;
  for (auto& [id, child] : replayed_) has_woken_any = child.advance() || has_woken_any;
  return has_woken_any;
}

std::optional<Duration> ProcessTree::next_due_of_replayed_children() const {
  std::optional<Duration> first;
  for (const auto& [id, child] : replayed_) {
    if (const auto due = child.next_due(); due && (!first || due < first)) first = due;
  }
  return first;
}

}  // namespace misfire::tracer
