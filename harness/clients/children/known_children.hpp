// The child programs that need not be run. Starting a CLI takes far longer than its requests do,
// and most children of a run see just what they saw with no fault.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "harness/clients/children/child_recording.hpp"

namespace misfire {

// By key, in the order of their starts.
using KnownChildren = std::map<std::uint64_t, std::vector<ChildRecording>>;

// Those that did the same in both runs. If they had other clocks and other random numbers in the
// second, what they do depends on neither.
KnownChildren children_that_agree(KnownChildren first, const KnownChildren& second);

// A replayed child has met something that its recording lacks. It cannot be started now, so the
// run must be made again.
struct ChildDiverged : std::exception {
  explicit ChildDiverged(std::size_t requests) : requests_before(requests) {}
  std::size_t requests_before;  // In its run.
};

// Chooses which children are replayed, in the attempts at one run.
class ChildReplays {
 public:
  explicit ChildReplays(const KnownChildren& known) : known_(known) {}

  // The recordings that the `nth` start of that key may follow, likeliest first. With none, it
  // runs.
  std::vector<const ChildRecording*> for_start(std::uint64_t key, std::size_t nth,
                                               const Ledger& so_far) const;
  void note(const ChildDiverged& divergence);

 private:
  const KnownChildren& known_;
  std::optional<std::size_t> diverged_after_;
  std::size_t none_after_ = SIZE_MAX;
};

// What a run does about its children. By default, it only runs them.
struct ChildHandling {
  KnownChildren* record_to = nullptr;
  const KnownChildren* to_vary = nullptr;  // These get another clock and other random numbers.
  ChildReplays* replays = nullptr;
};

}  // namespace misfire
