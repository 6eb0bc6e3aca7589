// The calls on files of a jail's processes. The kernel makes them. This only checks what the kernel
// cannot, since it knows of one user, and notes what they change.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/jail/jail_tree.hpp"

namespace misfire::tracer {
namespace {

using HowChanged = JailWatcher::Change;

bool is_any_of(const FileCallKind& kind, std::initializer_list<void (*)(FileCall&)> handlers) {
  return std::ranges::count(handlers, kind.handle) > 0;
}

// The arguments of such a call.
struct FileArguments {
  const Syscall& call;
  const FileCallKind& kind;

  int path_index() const { return kind.first + (kind.form == FileCallKind::at ? 1 : 0); }
  int after(int distance) const { return call.int_argument(path_index() + 1 + distance); }
  int open_flags() const { return kind.number == SYS_creat ? O_WRONLY | O_CREAT : after(0); }
  bool follows() const {
    const bool is_told_not_to =
        kind.handle == on_open
            ? (open_flags() & (O_NOFOLLOW | O_EXCL)) != 0
            : kind.flags >= 0 && (call.argument(kind.flags) & AT_SYMLINK_NOFOLLOW) != 0;
    return kind.follow == files::Follow::yes && !is_told_not_to;
  }

  // In the jail. Empty for a pipe or the like.
  std::string behind(int descriptor) const {
    auto path = files::link_text(
        call.tracee().proc(descriptor == AT_FDCWD ? "cwd" : fmt::format("fd/{}", descriptor)));
    return path.starts_with('/') ? path : "";
  }

  std::string path(int folder, Word address) const {
    auto given = address == 0 ? "" : call.tracee().read_path(address);
    // The agent has no /proc/self.
    constexpr std::string_view own_descriptors = "/proc/self/fd/";
    if (given.starts_with(own_descriptors)) {
      char* rest = nullptr;
      const auto number = std::strtol(&given[own_descriptors.size()], &rest, 10);
      return behind(static_cast<int>(number)) + rest;
    }
    if (given.starts_with('/')) return given;
    const auto base = behind(folder);
    return base.empty() || given.empty() ? base : base + '/' + given;
  }

  std::string first_path() const {
    return path(kind.form == FileCallKind::path ? AT_FDCWD : call.int_argument(kind.first),
                kind.form == FileCallKind::descriptor ? 0 : call.argument(path_index()));
  }

  std::string second_path() const {
    return kind.form == FileCallKind::at ? path(call.int_argument(2), call.argument(3))
                                         : path(AT_FDCWD, call.argument(1));
  }
};

bool may_write(const JailFile& file, JailUser user) {
  const mode_t bit = user.uid == file.owner.uid   ? S_IWUSR
                     : user.gid == file.owner.gid ? S_IWGRP
                                                  : S_IWOTH;
  return (file.mode & bit) != 0;
}

bool is_on_the_disk(const std::string& path) {
  return !path.empty() && !files::is_within(path, "/proc") &&
         (!files::is_within(path, "/dev") || files::is_within(path, "/dev/shm"));
}

}  // namespace

bool JailTree::begin_file_call(Thread& thread, Syscall& call, const FileCallKind& kind) {
  if (kind.handle == on_status) {
    thread.finish = [this, entry = call, &kind](Syscall& exit) {
      if (exit.result() == 0) show_status(entry, kind);
    };
    return true;
  }
  if (!is_any_of(kind,
                 {on_open, on_truncate, on_make_folder, on_make_node, on_make_link, on_hard_link,
                  on_remove, on_rename, on_change_mode, on_change_owner, on_set_times}))
    return false;
  const FileArguments arguments{call, kind};
  std::vector<Changed> changes{{arguments.first_path()}};
  if (is_any_of(kind, {on_hard_link, on_rename}))
    changes.push_back({arguments.second_path(), HowChanged::moved_here});
  if (kind.handle == on_open) {
    has_made_a_terminal_ = has_made_a_terminal_ || changes[0].path.ends_with("/ptmx");
    if (changes[0].path == "/dev/null" || (arguments.open_flags() & O_TMPFILE) == O_TMPFILE)
      return false;
    changes[0].how = (arguments.open_flags() & (O_APPEND | O_TRUNC)) == O_APPEND
                         ? HowChanged::opened_to_append
                         : HowChanged::opened_to_write;
  }
  const auto user = users_.of(thread.process);
  int error = parts_.agent.run([&] {
    int first_error = 0;
    std::erase_if(changes, [&](Changed& change) {
      const bool follows = change.how != HowChanged::moved_here && arguments.follows();
      if (!change.path.empty()) change.path = JailFiles::real_path(change.path, follows);
      if (!is_on_the_disk(change.path)) return true;
      change.before = parts_.files.status(change.path);
      if (first_error == 0) first_error = may_change(change, kind, user);
      return false;
    });
    return first_error;
  });
  if (error == 0 && kind.handle == on_change_owner) {
    const JailUser asked{arguments.after(0), arguments.after(1)};
    if (!changes.empty()) error = change_owner(changes[0], asked, user);
    if (error == 0) note_changes(thread, changes, kind);
    call.answer(-error);
    return false;
  }
  if (error != 0) call.answer(-error);
  if (error != 0 || changes.empty()) return false;
  thread.finish = [this, &thread, changes = std::move(changes), &kind](Syscall& exit) {
    if (exit.result() >= 0) note_changes(thread, changes, kind);
  };
  return true;
}

int JailTree::change_owner(const Changed& change, JailUser asked, JailUser user) {
  if (!change.before) return ENOENT;
  const auto old = change.before->owner;
  const JailUser owner{asked.uid == -1 ? old.uid : asked.uid,
                       asked.gid == -1 ? old.gid : asked.gid};
  if (user.uid != 0 && owner != old && owner != user) return EPERM;
  parts_.agent.run([&] { parts_.files.set_owner(change.path, owner); });
  return 0;
}

int JailTree::may_change(const Changed& change, const FileCallKind& kind, JailUser user) const {
  const auto& [path, how, before] = change;
  const bool makes = is_any_of(kind, {on_make_folder, on_make_node, on_make_link, on_hard_link});
  const bool moves = is_any_of(kind, {on_remove, on_rename});
  // The kernel will refuse these itself, with the error that matters.
  if (makes ? before.has_value()
            : !before && kind.handle != on_open && how != HowChanged::moved_here)
    return 0;
  const auto& read_only = parts_.spec.read_only;
  const auto deciding = std::find_if(read_only.rbegin(), read_only.rend(), [&](const auto& entry) {
    return files::is_within(change.path, entry.first);
  });
  if (deciding != read_only.rend() && deciding->second) return EROFS;
  if (user.uid == 0) return 0;
  const bool is_its_own = before && before->owner.uid == user.uid;
  if (is_any_of(kind, {on_change_mode, on_change_owner})) return is_its_own ? 0 : EPERM;
  if (before && !moves)
    return may_write(*before, user) || (is_its_own && kind.handle == on_set_times) ? 0 : EACCES;
  const auto folder =
      parts_.files.status(path.substr(0, std::max<std::size_t>(1, path.rfind('/'))));
  if (!folder || !may_write(*folder, user)) return EACCES;
  const bool is_guarded = (folder->mode & S_ISVTX) != 0 && folder->owner.uid != user.uid;
  return before && is_guarded && !is_its_own ? EPERM : 0;
}

void JailTree::note_changes(const Thread& thread, const std::vector<Changed>& changes,
                            const FileCallKind& kind) {
  const bool moves = is_any_of(kind, {on_remove, on_rename, on_hard_link});
  const bool writes = !moves && !is_any_of(kind, {on_change_mode, on_change_owner});
  const auto user = users_.of(thread.process);
  parts_.agent.run([&] {
    for (const auto& [path, how, before] : changes) {
      if (!before && !moves) parts_.files.set_owner(path, user);
      parts_.files.note_change(path, writes, moves || !before);
      if (how != HowChanged::other) parts_.files.watch(path);
    }
  });
  for (const auto& change : changes)
    parts_.watcher.on_change(moment_of(thread), inmates_[thread.process].pid, change.path,
                             change.how);
}

void JailTree::show_status(const Syscall& entry, const FileCallKind& kind) {
  const auto& tracee = entry.tracee();
  if (kind.number != SYS_statx) {
    const auto address = entry.argument(kind.form == FileCallKind::at ? 2 : 1);
    auto status = tracee.read<struct stat>(address);
    const auto shown = parts_.files.as_shown(status);
    status.st_uid = shown.owner.uid;
    status.st_gid = shown.owner.gid;
    status.st_atim = status.st_mtim = status.st_ctim = to_timespec(shown.modified);
    return tracee.write(address, status);
  }
  auto status = tracee.read<struct statx>(entry.argument(4));
  const auto shown = parts_.files.as_shown(files::in_older_form(status));
  const auto time = to_timespec(shown.modified);
  status.stx_uid = shown.owner.uid;
  status.stx_gid = shown.owner.gid;
  status.stx_atime = status.stx_btime = status.stx_mtime =
      status.stx_ctime = {time.tv_sec, static_cast<__u32>(time.tv_nsec), 0};
  tracee.write(entry.argument(4), status);
}

}  // namespace misfire::tracer
