// A guest's files, as one user in one working folder sees them. Nothing here waits.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fakes/guest/kernel/result.hpp"
#include "fakes/guest/kernel/users.hpp"
#include "harness/base/time.hpp"

namespace misfire {
enum class ExecutionId : std::size_t;
}

namespace misfire::guest {

class FileTree;
class OpenFile;

// An open file, pipe end or terminal. Copies share one position, and the last one closes it.
using File = std::shared_ptr<OpenFile>;

// Since 1970, in UTC.
using Time = Duration;

enum class FileType { regular, folder, link, device, pipe };

struct FileStatus {
  FileType type = FileType::regular;
  unsigned mode = 0;  // The twelve permission bits.
  int uid = 0;
  int gid = 0;
  std::size_t size = 0;
  std::size_t links = 1;
  std::uint64_t inode = 0;
  Time modified{};
  bool is_final = true;  // False while the scenario is still adding to it.
};

enum class Follow { no, yes };  // Whether a link at the end of the path is followed.
enum class Access : unsigned { execute = 1, write = 2, read = 4 };

// `replace` is `>`, `append` is `>>`, `create_new` fails if it exists, and `update` is `<>`, which
// reads and writes in place. All but `read` create the file.
enum class OpenMode { read, replace, append, create_new, update };

struct Caller {
  User user{};
  std::string folder = "/";  // Absolute, and free of links.
  unsigned umask = 022;
  std::optional<ExecutionId> execution{};
  bool is_recorded = true;  // Whether its changes are facts of their own.
};

// A cheap view. Paths may be relative, and the umask applies to the modes of what is made.
class Files {
 public:
  Files(FileTree& tree, const Caller& caller) : tree_(tree), caller_(caller) {}

  Result<FileStatus> status(std::string_view path, Follow follow = Follow::yes) const;
  // Like `status`, for a file about to be made, so its absence is not recorded as an assumption.
  Result<FileStatus> probe(std::string_view path, Follow follow = Follow::yes) const;
  Errno access(std::string_view path, Access access) const;
  // The names in a folder, in byte order, without "." and "..".
  Result<std::vector<std::string>> list(std::string_view path) const;
  Result<std::string> read_link(std::string_view path) const;
  // Absolute and free of links. All but the last name must exist.
  Result<std::string> real_path(std::string_view path) const;
  // Absolute, by spelling alone.
  std::string absolute(std::string_view path) const;

  // /dev/stdin and its like belong to a process: use `Process::open` for a path from a user.
  Result<File> open(std::string_view path, OpenMode mode, unsigned permissions = 0666) const;
  // A whole regular file.
  Result<std::string> read(std::string_view path) const;
  Errno write(std::string_view path, std::string_view bytes, unsigned permissions = 0666) const;
  Errno resize(std::string_view path, std::size_t size) const;

  Errno make_folder(std::string_view path, unsigned permissions = 0777) const;
  Errno make_folders(std::string_view path) const;  // As `mkdir -p`.
  Errno make_symbolic_link(std::string_view target, std::string_view path) const;
  Errno make_hard_link(std::string_view existing_path, std::string_view path) const;
  Errno rename(std::string_view from, std::string_view to) const;
  Errno remove_file(std::string_view path) const;    // As unlink(2).
  Errno remove_folder(std::string_view path) const;  // As rmdir(2).
  Errno remove_all(std::string_view path) const;     // As `rm -r`; it stops at the first failure.

  Errno set_mode(std::string_view path, unsigned mode) const;
  Errno set_owner(std::string_view path, std::optional<int> uid, std::optional<int> gid,
                  Follow follow = Follow::yes) const;
  Errno set_modified(std::string_view path, Time time, Follow follow = Follow::yes) const;

  // The real path of a folder to work in. The image's folders are unknown, so a missing one is
  // assumed to exist and is made, unless this guest removed it.
  Result<std::string> enter(std::string_view path) const;

 private:
  FileTree& tree_;
  const Caller& caller_;
};

}  // namespace misfire::guest
