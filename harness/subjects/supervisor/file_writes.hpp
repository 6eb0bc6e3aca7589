// Notices the regular files that a client opens for writing, or renames or links into place.
#pragma once

#include <fcntl.h>

#include "harness/subjects/process/local_files.hpp"
#include "harness/subjects/supervisor/tracee.hpp"

namespace misfire::supervisor {

inline constexpr unsigned writing_flags = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;

// Those that make or remove a folder, a link or a name, and write no content.
std::vector<long> calls_that_change_names();

class FileWrites {
 public:
  explicit FileWrites(std::string scratch) : scratch_(std::move(scratch)) {}

  // At a call's entry: whether `leave` must see its exit.
  static bool concerns(const Syscall& call);
  struct Written {
    std::string path;
    std::optional<std::uint64_t> kept{};  // Its size, if it was opened to be appended to.
  };
  std::optional<Written> leave(const Syscall& entry, const Syscall& exit);

  bool has_made_a_terminal() const { return has_made_a_terminal_; }
  const WrittenFiles& files() const { return files_; }
  // The first thing that the client changed outside the run's folder. Empty if there is none.
  const std::string& first_shared_path() const { return first_shared_path_; }

 private:
  std::optional<Written> on_open(const Tracee& tracee, long descriptor, Word flags);
  void on_rename(const std::string& from, const std::string& to);
  void note(const std::string& path, std::uint64_t old_size);
  void note_change(const std::string& path);

  std::string scratch_;
  std::string first_shared_path_;
  WrittenFiles files_;
  bool has_made_a_terminal_ = false;
};

}  // namespace misfire::supervisor
