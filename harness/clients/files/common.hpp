// What the runs of one program have in common. Nothing here can change what a run does.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/clients/files/entry.hpp"
#include "misfire/duration.hpp"

namespace misfire::files {

Duration real_date();

// Safe to use from many threads.
class Common {
 public:
  // The moment from which the age of the machine's files is counted.
  Duration started() const { return started_; }

  // A descriptor cannot be moved to a file's private copy. So a file that a run changed after it
  // had opened it, or locked, is from then on copied before it is first opened.
  void copy_early(FileId file);
  std::set<FileId> copied_early() const;

  // Stopping at every call on files costs a Python program a third of its start-up, and most
  // clients change no file. So if the first run needed none of those stops, later ones make them
  // only for a change or for a path's status. If one then changes a file, it is made again.
  bool needs_every_call() const { return need_ != Need::few_calls; }
  void note_need_of_every_call() { need_ = Need::every_call; }
  void note_whole_run() {
    auto unknown = Need::unknown;
    need_.compare_exchange_strong(unknown, Need::few_calls);
  }

  // The machine's named pipes that a run writes to, which the kernel's backstop must let through.
  void add_pipe(const std::string& path);
  std::set<std::string> pipes() const;

  // Python's bytecode for the machine's own sources, or each run would compile them again.
  void keep_bytecode(const std::string& path, std::string content);
  const std::string* bytecode(const std::string& path) const;

 private:
  enum class Need { unknown, few_calls, every_call };

  std::atomic<Need> need_ = Need::unknown;
  Duration started_ = std::chrono::ceil<std::chrono::seconds>(real_date());
  mutable std::mutex mutex_;
  std::set<FileId> copied_early_;
  std::set<std::string> pipes_;
  std::map<std::string, std::string> bytecode_;
  std::size_t bytecode_size_ = 0;
};

}  // namespace misfire::files
