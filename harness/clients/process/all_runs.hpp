// What all the runs of one program share, and how they take turns when they must.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "harness/clients/files/common.hpp"
#include "harness/clients/system/cores.hpp"

namespace misfire {

namespace tracer {
struct Binary;
}

struct AllRuns {
  files::Common files;
  Cores cores;
  std::atomic<bool> cannot_trace = false;
  std::atomic<bool> has_discarded_files = false;
  std::atomic<bool> starts_programs = false;
  std::atomic<bool> take_turns = false;
  std::mutex turn;
  // The compiled files that have been looked at for stacks, by device, inode and time of change.
  std::map<std::array<std::uint64_t, 4>, std::shared_ptr<tracer::Binary>> binaries;
  std::mutex binaries_mutex;
};

// Two runs cannot listen on one port. So once a run has chosen its own port, they take turns.
class Turn {
 public:
  explicit Turn(AllRuns& all) : all_(all), lock_(all.turn, std::defer_lock) {}

  void begin() {
    was_missed_ = false;
    if (all_.take_turns) lock_.lock();
  }
  // In the middle of a run, which must be made again if it is another's turn.
  bool take() {
    all_.take_turns = true;
    was_missed_ = was_missed_ || !(lock_.owns_lock() || lock_.try_lock());
    return !was_missed_;
  }
  bool was_missed() const { return was_missed_; }
  void end() {
    if (lock_.owns_lock()) lock_.unlock();
  }

 private:
  AllRuns& all_;
  std::unique_lock<std::mutex> lock_;
  bool was_missed_ = false;
};

}  // namespace misfire
