// Calls that change names, modes, owners, attributes and times. misfire makes each change in the
// view itself, and answers the call.
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include <array>
#include <climits>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/file_calls/file_calls.hpp"

namespace misfire::tracer {
namespace {

// Returns whether the change is one for the kernel, and has been passed on or refused.
bool pass_on_if_exempt(FileCall& request, const files::Place& place) {
  auto& view = request.view;
  const auto& entry = place.entry;
  if (place.error != 0 || !view.is_exempt(entry)) return false;
  if (files::is_within(entry.path, "/sys") && !view.is_shared(entry.path))
    throw files::CannotKeepPrivate("a change to " + printable(entry.path));
  view.note_shared_change(entry.path);
  request.point_at(place);
  return true;
}

void make_entry(FileCall& request, mode_t type, Word mode, std::string_view content = {}) {
  const auto place = request.place();
  auto& view = request.view;
  if (pass_on_if_exempt(request, place)) return;
  const bool is_new = place.error == 0 && !place.entry.exists();
  if (is_new && place.wants_folder && type != S_IFDIR) return request.answer_error(ENOENT);
  if (is_new && type == S_IFDIR && view.leads_to_shared(place)) return;
  if (const int error = view.may_create(place)) return request.answer_error(error);
  if (type == S_IFCHR || type == S_IFBLK) {
    if (geteuid() != 0) return request.answer_error(EPERM);
    throw files::CannotKeepPrivate("the new device " + printable(place.entry.path));
  }
  auto permissions = request.mode_for_new_file(mode);
  if (struct statx folder{}; type == S_IFDIR && view.status(place.folder, folder) == 0)
    permissions |= folder.stx_mode & S_ISGID;
  view.add(place, view.store().make(type | permissions, content), type, request.caller.party);
  request.call.answer(0);
}

void change_attributes(FileCall& request, const std::function<int(const char*)>& change) {
  const auto place = request.place();
  if (pass_on_if_exempt(request, place)) return;
  if (const int error = place.lookup_error()) return request.answer_error(error);
  request.answer_error(request.view.change_attributes(place.entry, change, request.caller.party));
}

// Returns whether both ends are the kernel's to change, and passes the call on if so.
bool pass_on_if_both_exempt(FileCall& request, const files::Place& from, const files::Place& to) {
  auto& view = request.view;
  if (from.error != 0 || to.error != 0 || !view.is_shared(to.entry.path) ||
      !view.is_exempt(from.entry))
    return false;
  view.note_shared_change(to.entry.path, 0);
  request.point_at(from);
  request.point_at(to, /*is_second=*/true);
  return true;
}

// Nothing if they are not valid.
std::optional<std::array<timespec, 2>> times_in(const FileCall& request) {
  using Times = std::array<timespec, 2>;
  const auto& tracee = request.call.tracee();
  const auto address = request.after(0);
  if (address == 0) return Times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (request.call.number() == SYS_utime) {
    const auto given = tracee.read<utimbuf>(address);
    return Times{{{given.actime, 0}, {given.modtime, 0}}};
  }
  // A timeval has the layout of a timespec.
  auto times = tracee.read<Times>(address);
  const bool is_exact = request.call.number() == SYS_utimensat;
  for (auto& time : times) {
    if (is_exact && (time.tv_nsec == UTIME_NOW || time.tv_nsec == UTIME_OMIT)) continue;
    if (time.tv_nsec < 0 || time.tv_nsec >= (is_exact ? 1'000'000'000 : 1'000'000))
      return std::nullopt;
    time.tv_nsec *= is_exact ? 1 : 1000;
  }
  return times;
}

}  // namespace

void on_make_folder(FileCall& request) {
  make_entry(request, S_IFDIR, request.after(0) & (ACCESSPERMS | S_ISVTX));
}

void on_make_node(FileCall& request) {
  const mode_t type = (request.after(0) & S_IFMT) == 0 ? S_IFREG : request.after(0) & S_IFMT;
  if (type == S_IFDIR || type == S_IFLNK)
    return request.answer_error(type == S_IFDIR ? EPERM : EINVAL);
  make_entry(request, type, request.after(0));
}

void on_make_link(FileCall& request) {
  const auto text = request.call.tracee().read_path(request.call.argument(0));
  if (text.empty() || text.size() >= PATH_MAX)
    return request.answer_error(text.empty() ? ENOENT : ENAMETOOLONG);
  make_entry(request, S_IFLNK, ACCESSPERMS, text);
}

void on_hard_link(FileCall& request) {
  const bool follows =
      request.call.number() == SYS_linkat && (request.call.argument(4) & AT_SYMLINK_FOLLOW) != 0;
  const auto from = request.place(follows ? files::Follow::yes : files::Follow::no);
  if (const int error = from.lookup_error()) return request.answer_error(error);
  const auto to = request.second_place();
  if (pass_on_if_both_exempt(request, from, to)) return;
  const int error = request.view.link(from.entry, to, request.caller.party);
  if (error == 0) request.report_write(to.entry.path);
  request.answer_error(error);
}

void on_remove(FileCall& request) {
  const auto number = request.call.number();
  const bool as_folder =
      number == SYS_rmdir || (number == SYS_unlinkat && (request.after(0) & AT_REMOVEDIR) != 0);
  const auto place = request.place();
  if (place.has_own_name() && pass_on_if_exempt(request, place)) return;
  request.answer_error(request.view.remove(place, as_folder, request.caller.party));
}

void on_rename(FileCall& request) {
  const auto flags = request.call.number() == SYS_renameat2 ? request.call.int_argument(4) : 0;
  const auto from = request.place();
  const auto to = request.second_place();
  if (from.has_own_name() && to.has_own_name() && pass_on_if_both_exempt(request, from, to))
    return request.report_write(to.entry.path);
  const int error = request.view.rename(from, to, flags, request.caller.party);
  if (error == 0) request.report_write(to.entry.path);
  request.answer_error(error);
}

void on_change_mode(FileCall& request) {
  change_attributes(request, [&](const char* real) {
    // A link has no mode, and chmod would follow the copy to a file of the machine's.
    if (files::link_text(real).empty()) return chmod(real, request.after(0) & ALLPERMS);
    errno = EOPNOTSUPP;
    return -1;
  });
}

void on_change_owner(FileCall& request) {
  change_attributes(
      request, [&](const char* real) { return lchown(real, request.after(0), request.after(1)); });
}

void on_set_attribute(FileCall& request) {
  if (request.after(2) > XATTR_SIZE_MAX) return request.answer_error(E2BIG);
  const auto& tracee = request.call.tracee();
  const auto name = tracee.read_path(request.after(0));
  std::string value(request.after(2), '\0');
  tracee.read_into(request.after(1), value.data(), value.size());
  change_attributes(request, [&](const char* real) {
    return lsetxattr(real, name.c_str(), value.data(), value.size(),
                     static_cast<int>(request.after(3)));
  });
}

void on_remove_attribute(FileCall& request) {
  const auto name = request.call.tracee().read_path(request.after(0));
  change_attributes(request, [&](const char* real) { return lremovexattr(real, name.c_str()); });
}

void on_set_times(FileCall& request) {
  const auto times = times_in(request);
  if (times && (*times)[0].tv_nsec == UTIME_OMIT && (*times)[1].tv_nsec == UTIME_OMIT)
    return request.call.answer(0);
  const auto place = request.place();
  if (pass_on_if_exempt(request, place)) return;
  if (const int error = place.lookup_error()) return request.answer_error(error);
  if (!times) return request.answer_error(EINVAL);
  request.answer_error(
      request.view.set_times(place.entry, (*times)[0], (*times)[1], request.caller.party));
}

// Such flags work through a descriptor that only reads, and could keep the store from being
// removed.
void on_set_flags(FileCall& request) {
  const auto place = request.place();
  if (place.error == 0 && !request.view.is_exempt(place.entry))
    throw files::CannotKeepPrivate("a change to the flags of " + printable(place.entry.path));
}

void on_mount(FileCall& /*request*/) {
  throw files::CannotKeepPrivate("the files of a program that mounts, or changes its root");
}

}  // namespace misfire::tracer
