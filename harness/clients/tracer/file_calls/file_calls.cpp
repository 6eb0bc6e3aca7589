#include "harness/clients/tracer/file_calls/file_calls.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "harness/base/strings.hpp"

namespace misfire::tracer {
namespace {

using enum FileCallKind::Form;
using files::Follow;

// The system's headers may be older than its kernel.
constexpr long fchmodat2_call = 452;

constexpr auto kinds = std::to_array<FileCallKind>({
    {SYS_newfstatat, on_status, at, Follow::yes, 3},
    {SYS_openat, on_open, at},
    {SYS_statx, on_status, at, Follow::yes, 2},
    {SYS_fstat, on_status, descriptor},
    {SYS_stat, on_status},
    {SYS_lstat, on_status, path, Follow::no},
    {SYS_access, on_look},
    {SYS_faccessat, on_look, at},
    {SYS_faccessat2, on_look, at, Follow::yes, 3},
    {SYS_chdir, on_look},
    {SYS_statfs, on_look},
    {SYS_getxattr, on_look},
    {SYS_lgetxattr, on_look, path, Follow::no},
    {SYS_listxattr, on_look},
    {SYS_llistxattr, on_look, path, Follow::no},
    {SYS_readlink, on_read_link, path, Follow::no},
    {SYS_readlinkat, on_read_link, at, Follow::no},
    {SYS_getcwd, on_get_folder, other},
    {SYS_getdents64, on_list, descriptor},
    {SYS_getdents, on_list, descriptor},
    {SYS_inotify_add_watch, on_watch, path, Follow::yes, -1, 1},

    {SYS_open, on_open},
    {SYS_creat, on_open},
    {SYS_truncate, on_truncate},
    {SYS_flock, on_lock, descriptor},
    {SYS_fcntl, on_lock, descriptor},
    {SYS_fsync, on_sync, descriptor},
    {SYS_fdatasync, on_sync, descriptor},
    {SYS_execve, on_exec},
    {SYS_execveat, on_exec, at, Follow::yes, 4},

    {SYS_mkdir, on_make_folder, path, Follow::never},
    {SYS_mkdirat, on_make_folder, at, Follow::never},
    {SYS_mknod, on_make_node, path, Follow::never},
    {SYS_mknodat, on_make_node, at, Follow::never},
    {SYS_symlink, on_make_link, path, Follow::never, -1, 1},
    {SYS_symlinkat, on_make_link, at, Follow::never, -1, 1},
    {SYS_link, on_hard_link},
    {SYS_linkat, on_hard_link, at, Follow::no, 4},
    {SYS_unlink, on_remove, path, Follow::never},
    {SYS_unlinkat, on_remove, at, Follow::never},
    {SYS_rmdir, on_remove, path, Follow::never},
    {SYS_rename, on_rename, path, Follow::never},
    {SYS_renameat, on_rename, at, Follow::never},
    {SYS_renameat2, on_rename, at, Follow::never},

    {SYS_chmod, on_change_mode},
    {SYS_fchmod, on_change_mode, descriptor},
    {SYS_fchmodat, on_change_mode, at},
    {fchmodat2_call, on_change_mode, at, Follow::yes, 3},
    {SYS_chown, on_change_owner},
    {SYS_lchown, on_change_owner, path, Follow::no},
    {SYS_fchown, on_change_owner, descriptor},
    {SYS_fchownat, on_change_owner, at, Follow::yes, 4},
    {SYS_setxattr, on_set_attribute},
    {SYS_lsetxattr, on_set_attribute, path, Follow::no},
    {SYS_fsetxattr, on_set_attribute, descriptor},
    {SYS_removexattr, on_remove_attribute},
    {SYS_lremovexattr, on_remove_attribute, path, Follow::no},
    {SYS_fremovexattr, on_remove_attribute, descriptor},
    {SYS_utime, on_set_times},
    {SYS_utimes, on_set_times},
    {SYS_futimesat, on_set_times, at},
    {SYS_utimensat, on_set_times, at, Follow::yes, 3},
    {SYS_ioctl, on_set_flags, descriptor},

    {SYS_bind, on_bind, other},
    {SYS_connect, on_send, other},
    {SYS_sendto, on_send, other},
    {SYS_sendmsg, on_send, other},
    {SYS_getsockname, on_socket_name, other},
    {SYS_getpeername, on_socket_name, other},

    {SYS_mount, on_mount, other},
    {SYS_umount2, on_mount, other},
    {SYS_move_mount, on_mount, other},
    {SYS_mount_setattr, on_mount, other},
    {SYS_fsopen, on_mount, other},
    {SYS_fspick, on_mount, other},
    {SYS_chroot, on_mount, other},
    {SYS_pivot_root, on_mount, other},
    {SYS_setns, on_mount, other},
    {SYS_swapon, on_mount, other},
    {SYS_acct, on_mount, other},
    {SYS_open_by_handle_at, on_mount, other},
});

// Only misfire's own user can enter the store.
std::string status_of_own_user(const Tracee& thread) {
  auto status = read_proc(thread.proc("status"));
  const auto users = split(proc_field(status, "Uid"), '\t');
  if (users.empty()) throw BadAddress{};
  if (parse_integer(users.back()) != geteuid())
    throw files::CannotKeepPrivate("the files of a program that has become another user");
  return status;
}

}  // namespace

std::span<const FileCallKind> file_call_kinds() {
  return kinds;
}

bool only_looks(const FileCallKind& kind) {
  return kind.number == SYS_fstat ||
         std::ranges::count(std::array{on_look, on_read_link, on_get_folder, on_list, on_sync,
                                       on_exec, on_socket_name},
                            kind.handle) > 0;
}

FileCall::FileCall(Syscall& call, pid_t process, FileContext& context, const FileCallKind& kind)
    : call(call),
      context(context),
      view(context.view),
      caller{context.party, process, call.tracee().id()},
      kind_(kind) {}

std::optional<FileCall::Finish> FileCall::enter(Syscall& call, pid_t process,
                                                FileContext& context) {
  const auto* kind = std::ranges::find(kinds, call.number(), &FileCallKind::number);
  if (kind == kinds.end()) return std::nullopt;
  FileCall request(call, process, context, *kind);
  try {
    if (context.on_use && kind->form != other)
      context.on_use(process, request.place().entry, request.use());
    kind->handle(request);
  } catch (const BadAddress&) {
    // It must not go on to the kernel, which would act on the machine's own files.
    request.answer_error(EFAULT);
  }
  if (!request.finish_) return std::nullopt;
  return [finish = std::move(*request.finish_)](Syscall& exit) {
    if (exit.result() == -EACCES) status_of_own_user(exit.tracee());
    if (finish) finish(exit);
  };
}

FileUse FileCall::use() const {
  if (kind_.handle == on_list) return FileUse::lists;
  const bool opens_to_read = kind_.handle == on_open && kind_.number != SYS_creat &&
                             (after(0) & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0;
  return only_looks(kind_) || kind_.handle == on_status || opens_to_read ? FileUse::looks
                                                                         : FileUse::changes;
}

files::Follow FileCall::follows() const {
  return (flags() & AT_SYMLINK_NOFOLLOW) != 0 ? Follow::no : kind_.follow;
}

files::Entry FileCall::behind(int descriptor, std::string& real) {
  const auto link = descriptor == AT_FDCWD
                        ? fmt::format("/proc/{}/cwd", caller.thread)
                        : fmt::format("/proc/{}/fd/{}", caller.thread, descriptor);
  real = files::link_text(link);
  return real.empty() ? files::Entry{} : view.behind(link, real);
}

files::Place FileCall::resolve(int folder, const std::string& path, Follow follow) {
  context.pid_map.check_path(path);
  if (path.empty() || path.starts_with('/')) return view.resolve({}, path, follow, caller);
  std::string real;
  const auto base = behind(folder, real);
  if (!base.exists()) return {EBADF};
  auto place = view.resolve(base, path, follow, caller);
  // A descriptor from before the folder was copied would lead the kernel to the machine's.
  place.differs = place.differs || base.real != real;
  return place;
}

const std::string& FileCall::read_given() {
  if (std::exchange(has_read_given_, true)) return given_;
  const auto address = kind_.form == descriptor ? 0 : call.argument(path_index());
  const bool may_be_empty = (flags() & AT_EMPTY_PATH) != 0;
  const bool may_be_null =
      may_be_empty || kind_.form == descriptor ||
      (kind_.handle == on_set_times && kind_.form == at && call.int_argument(0) != AT_FDCWD);
  if (address != 0 || !may_be_null) given_ = call.tracee().read_path(address);
  is_on_descriptor_ = address == 0 || (given_.empty() && may_be_empty);
  return given_;
}

files::Place FileCall::place(Follow follow) {
  const int folder = kind_.form == path ? AT_FDCWD : call.int_argument(kind_.first);
  read_given();
  if (!is_on_descriptor_) return resolve(folder, given_, follow);
  files::Place place;
  if (kind_.form != descriptor || folder != AT_FDCWD) place.entry = behind(folder, given_);
  place.error = place.entry.exists() ? 0 : EBADF;
  return place;
}

files::Place FileCall::second_place() {
  const bool has_folder = kind_.form == at;
  return resolve(has_folder ? call.int_argument(2) : AT_FDCWD,
                 call.tracee().read_path(call.argument(has_folder ? 3 : 1)), Follow::never);
}

mode_t FileCall::mode_for_new_file(Word mode) const {
  const auto status = status_of_own_user(call.tracee());
  const auto mask = std::strtoul(std::string(proc_field(status, "Umask")).c_str(), nullptr, 8);
  return static_cast<mode_t>(mode & ~mask & ALLPERMS);
}

void FileCall::pass_on(const files::Place& place) {
  if (const int error = place.differs ? place.lookup_error() : 0) return answer_error(error);
  point_at(place);
}

void FileCall::point_at(const files::Place& place, bool is_second) {
  if (!place.differs) return;
  const int index = is_second ? 2 * path_index() + 1 : path_index();
  replace_argument(index, put_text(place.entry.real + (place.wants_folder ? "/" : "")));
}

void FileCall::replace_argument(int index, Word value) {
  call.set_argument(index, value);
  if (!finish_) finish_.emplace();
}

void FileCall::report_write(const std::string& path, std::optional<std::uint64_t> kept) const {
  if (context.watcher != nullptr && !files::is_bytecode(path))
    context.watcher->on_write(caller.process, path, kept);
}

}  // namespace misfire::tracer
