// What a path leads to in a run's private view.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace misfire::files {

using FileId = std::pair<dev_t, ino_t>;

// The client asked for a change that the view cannot hold. It was not made, and the run proves
// nothing. The text completes "misfire cannot keep private: ...".
struct CannotKeepPrivate : std::runtime_error {
  using runtime_error::runtime_error;
};

inline constexpr int unchanged = -1;

struct Entry {
  std::string path{};  // In the view, with no links. Empty for a pipe, a socket and the like.
  std::string real{};  // Where its content is on this machine.
  mode_t type = 0;     // As in S_IFMT. Zero if nothing is there.
  FileId id{};
  int record = unchanged;  // The file's index in the view's table.

  bool exists() const { return type != 0; }
  bool is_folder() const { return type == S_IFDIR; }
  bool is_regular() const { return type == S_IFREG; }
  bool is_elsewhere() const { return !path.empty() && real != path; }
};

// The end of a walk along a path.
struct Place {
  int error = 0;  // Why the walk did not get to the last name.
  Entry folder{};
  std::string name{};
  Entry entry{};
  bool wants_folder = false;  // The path ends in a slash.
  bool differs = false;       // The kernel's own walk would not end in the same way.

  // The errno of a call that needs the entry to exist, or 0.
  int lookup_error() const {
    if (error != 0) return error;
    if (!entry.exists()) return ENOENT;
    return wants_folder && !entry.is_folder() ? ENOTDIR : 0;
  }
  bool has_own_name() const { return !name.empty() && name != "." && name != ".."; }
};

// What to do with a link at the end of a path. With `no`, a slash after it still follows it.
enum class Follow { yes, no, never };

// Whether `path` is `top`, or below it.
inline bool is_within(std::string_view path, std::string_view top) {
  return path.starts_with(top) &&
         (path.size() == top.size() || path[top.size()] == '/' || top == "/");
}

inline std::string join(std::string_view folder, std::string_view name) {
  return std::string(folder == "/" ? "" : folder).append("/").append(name);
}

}  // namespace misfire::files
