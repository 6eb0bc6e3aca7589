// The file in which a client leaves its answer. An old one must be neither read nor lost, so it is
// moved aside for each run. A lock beside it makes runs take turns, those of another misfire too.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "harness/subjects/process/descriptor.hpp"

namespace misfire {

class AnswerFile {
 public:
  // Takes the lock, and calls `while_waiting` now and then until it has it. Throws InputError.
  AnswerFile(const std::filesystem::path& path, const std::function<void()>& while_waiting);
  AnswerFile(const AnswerFile&) = delete;
  AnswerFile& operator=(const AnswerFile&) = delete;
  ~AnswerFile();

  // With the links among its folders resolved.
  const std::filesystem::path& path() const { return path_; }
  // Old answers that an earlier misfire could not put back. They are never touched.
  const std::vector<std::string>& leftovers() const { return leftovers_; }
  // A process that holds a copy of this descriptor holds the lock.
  int lock() const { return lock_.get(); }

  void set_aside() const;
  // Between two runs, while the old file is aside.
  void remove_last_answer() const { unlink(path_.c_str()); }
  // The keeper calls these two after a fork, so they do not allocate. The first may be repeated.
  void put_back() const;
  void remove_lock_file() const;

 private:
  bool try_to_lock();
  bool lock_file_is_ours() const;

  std::filesystem::path path_;
  std::string lock_path_;
  Descriptor lock_;
  std::string kept_path_;  // Empty if there was no old file.
  std::vector<std::string> leftovers_;
};

}  // namespace misfire
