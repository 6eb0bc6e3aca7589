#include "harness/subjects/supervisor/file_writes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

namespace misfire::supervisor {
namespace {

namespace fs = std::filesystem;

// Temporary files count too, because any of them may yet be renamed into place.
constexpr std::size_t most_paths_followed = 100'000;

// Nothing if the call opens no file.
std::optional<Word> open_flags(const Syscall& call) {
  switch (call.number()) {
    case SYS_creat:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case SYS_open:
      return call.argument(1);
    case SYS_openat:
      return call.argument(2);
    case SYS_openat2:
      return call.tracee().read<Word>(call.argument(2));
    default:
      return std::nullopt;
  }
}

// A call that changes a name, and which of its arguments that is.
struct NameChange {
  long number;
  int name;
  bool follows_folder;
};

constexpr auto name_changes = std::to_array<NameChange>({{SYS_mkdir, 0, false},
                                                         {SYS_mkdirat, 1, true},
                                                         {SYS_rmdir, 0, false},
                                                         {SYS_unlink, 0, false},
                                                         {SYS_unlinkat, 1, true},
                                                         {SYS_symlink, 1, false},
                                                         {SYS_symlinkat, 2, true}});

const NameChange* name_change_in(const Syscall& call) {
  const auto* found = std::ranges::find(name_changes, call.number(), &NameChange::number);
  return found == name_changes.end() ? nullptr : found;
}

// The absolute path of the name in that argument. Empty if its folder is gone.
std::string path_in(const Syscall& call, int name, bool follows_folder) {
  const int folder = follows_folder ? call.int_argument(name - 1) : AT_FDCWD;
  auto path =
      fs::path(call.tracee().proc(folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder))) /
      call.tracee().read_path(call.argument(name));
  if (!path.has_filename()) path = path.parent_path();
  std::error_code gone;
  const auto parent = fs::canonical(path.parent_path(), gone);
  return gone ? fs::path() : parent / path.filename();
}

// A rename's or a link's first or second name.
std::string named_path(const Syscall& call, int which) {
  const bool has_folders = call.number() != SYS_rename && call.number() != SYS_link;
  return path_in(call, has_folders ? 2 * which + 1 : which, has_folders);
}

}  // namespace

std::vector<long> calls_that_change_names() {
  std::vector<long> numbers(name_changes.size());
  std::ranges::transform(name_changes, numbers.begin(), &NameChange::number);
  return numbers;
}

bool FileWrites::concerns(const Syscall& call) {
  const auto number = call.number();
  return number == SYS_rename || number == SYS_renameat || number == SYS_renameat2 ||
         number == SYS_link || number == SYS_linkat || name_change_in(call) != nullptr ||
         (open_flags(call).value_or(0) & writing_flags) != 0;
}

std::optional<FileWrites::Written> FileWrites::leave(const Syscall& entry, const Syscall& exit) {
  if (exit.result() < 0 || !concerns(entry)) return std::nullopt;
  if (const auto flags = open_flags(entry)) return on_open(entry.tracee(), exit.result(), *flags);
  if (const auto* change = name_change_in(entry)) {
    note_change(path_in(entry, change->name, change->follows_folder));
    return std::nullopt;
  }
  const auto to = named_path(entry, 1);
  if (entry.number() == SYS_link || entry.number() == SYS_linkat) {
    note(to, 0);
    return Written{to};
  }
  const auto from = named_path(entry, 0);
  note_change(from);
  on_rename(from, to);
  if (entry.number() == SYS_renameat2 && (entry.argument(4) & RENAME_EXCHANGE) != 0) note(from, 0);
  return Written{to};
}

std::optional<FileWrites::Written> FileWrites::on_open(const Tracee& tracee, long descriptor,
                                                       Word flags) {
  const auto link = tracee.proc(fmt::format("fd/{}", descriptor));
  struct stat status {};
  if (stat(link.c_str(), &status) != 0) return std::nullopt;
  const auto ptmx = makedev(5, 2);
  has_made_a_terminal_ =
      has_made_a_terminal_ || (S_ISCHR(status.st_mode) && status.st_rdev == ptmx);
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  std::error_code gone;
  Written file{fs::read_symlink(link, gone)};
  if ((flags & O_APPEND) != 0) file.kept = status.st_size;
  if (!files_.contains(file.path)) watch_for_reads(file.path, scratch_);
  note(file.path, file.kept.value_or(0));
  return file;
}

// What is known of a file, or of the files in a folder, moves with it.
void FileWrites::on_rename(const std::string& from, const std::string& to) {
  if (from.empty() || to.empty()) return note(to, 0);
  WrittenFiles moved{{to, 0}};
  if (const auto known = files_.extract(from)) moved[to] = known.mapped();
  const auto folder = from + '/';
  for (auto file = files_.lower_bound(folder);
       file != files_.end() && file->first.starts_with(folder); file = files_.erase(file)) {
    moved[to + file->first.substr(from.size())] = file->second;
  }
  for (const auto& [path, old_size] : moved) {
    files_.erase(path);
    note(path, old_size);
  }
}

void FileWrites::note_change(const std::string& path) {
  const bool own = path.starts_with(scratch_ + '/') || path.starts_with("/proc/");
  if (first_shared_path_.empty() && !own) first_shared_path_ = path;
}

void FileWrites::note(const std::string& path, std::uint64_t old_size) {
  note_change(path);
  if (const auto known = files_.find(path); known != files_.end()) {
    known->second = std::min(known->second, old_size);
  } else if (!path.empty() && files_.size() < most_paths_followed) {
    files_.emplace(path, old_size);
  }
}

}  // namespace misfire::supervisor
