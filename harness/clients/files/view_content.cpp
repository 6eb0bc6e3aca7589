// Copying a file to the store before it is changed.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/clients/files/view.hpp"

namespace misfire::files {

bool is_bytecode(std::string_view path) {
  // Python writes NAME.cpython-311.pyc.NUMBER, and then renames it.
  const auto name = path.substr(path.rfind('/') + 1);
  return name == "__pycache__" || (contains(name, ".pyc") && (contains(name, ".cpython-") ||
                                                              contains(path, "/__pycache__/")));
}

View::Record& View::own_copy(Entry& entry, bool with_content) {
  entry.record = record_for(entry);
  auto& known = record(entry);
  if (!known.is_own) {
    known.real = store_.copy(known.real, with_content);
    known.is_own = true;
    known.has_older_descriptors = state_.opened.contains(known.id);
    state_.by_real[known.real] = entry.record;
  }
  entry.real = known.real;
  return known;
}

void View::note_inexact(FileId file) {
  need_every_call();
  common_.copy_early(file);
  if (!inexact_since_) inexact_since_ = real_date();
}

void View::need_every_call() {
  common_.note_need_of_every_call();
  if (!setup_.sees_every_call) inexact_since_ = Duration::zero();
}

int View::prepare_open(Entry& entry, int flags, Party party) {
  const int mode = flags & O_ACCMODE;
  const bool truncates = (flags & O_TRUNC) != 0;
  const bool writes = entry.is_regular() && (mode != O_RDONLY || truncates);
  const bool is_own = entry.record != unchanged && record(entry).is_own;
  if (!is_own && !writes && !store_.holds(entry.real) && !copied_early_.contains(entry.id)) {
    if (entry.is_regular()) state_.opened.insert(entry.id);
    return 0;
  }
  if (const int error = may_access(entry.real, (writes ? W_OK : 0) | (mode == O_WRONLY ? 0 : R_OK)))
    return error;
  auto& known = own_copy(entry, /*with_content=*/!truncates);
  known.was_read_back = known.was_read_back || mode == O_RDONLY;
  if (!writes) return 0;
  if (known.has_older_descriptors) note_inexact(known.id);
  // The file may have been changed through another of its names, which is gone by now.
  if (!is_removed(entry) && known.old_size.value_or(1) != 0) known.path = entry.path;
  if (party != Party::misfire) note_change(entry.path);
  return 0;
}

void View::begin_open(const Entry& entry, int flags, Party party) {
  notice_writes();
  auto& known = record(entry);
  ++known.opens_under_way;
  if (std::ranges::count(being_written_, entry.record) == 0) being_written_.push_back(entry.record);
  if (party == Party::misfire) return;
  known.changed_by = party;
  struct stat status {};
  if ((flags & (O_APPEND | O_TRUNC)) == O_APPEND) lstat(known.real.c_str(), &status);
  known.old_size = std::min<std::uint64_t>(known.old_size.value_or(UINT64_MAX), status.st_size);
}

bool View::prepare_lock(const Entry& entry, const std::string& real) {
  if (is_exempt(entry) || (!entry.is_regular() && !entry.is_folder()) || store_.holds(real))
    return true;
  // No further run would help: the descriptor did not come from an ordinary open.
  if (copied_early_.contains(entry.id))
    throw CannotKeepPrivate("a lock on " + printable(entry.path));
  note_inexact(entry.id);
  return false;
}

void View::note_refused_pipe(const Entry& entry) {
  if (store_.holds(entry.real) || open_pipes_.contains(entry.real)) return;
  common_.add_pipe(entry.real);
  inexact_since_ = Duration::zero();
}

std::optional<std::string> View::bytecode_for(const Entry& entry) {
  if (entry.record != unchanged || !entry.path.ends_with(".pyc")) return std::nullopt;
  const auto* content = common_.bytecode(entry.path);
  return content == nullptr ? std::nullopt : std::optional(store_.make(S_IFREG | 0644, *content));
}

int View::change_attributes(const Entry& entry, const std::function<int(const char*)>& change,
                            Party party) {
  struct statx before {};
  if (const int error = status(entry, before)) return error;
  // The copy of another user's file belongs to this one, so the kernel would not object.
  if (geteuid() != 0 && before.stx_uid != geteuid()) return EPERM;
  note_change(entry.path);
  auto copy = entry;
  auto& known = own_copy(copy, /*with_content=*/true);
  struct stat old {};
  struct stat now {};
  lstat(known.real.c_str(), &old);
  if (change(known.real.c_str()) != 0) return errno;
  lstat(known.real.c_str(), &now);
  if (now.st_uid != old.st_uid) known.shown.stx_uid = now.st_uid;
  if (now.st_gid != old.st_gid) known.shown.stx_gid = now.st_gid;
  known.shown.stx_ctime = stamp();
  if (!known.old_size) known.changed_by = party;
  return 0;
}

void View::note_shared_change(const std::string& path, std::optional<std::uint64_t> old_size) {
  if (!is_shared(path) || is_bytecode(path) ||
      (!setup_.cache.empty() && is_within(path, setup_.cache)))
    return;
  state_.has_changes = true;
  if (state_.first_shared_change.empty()) state_.first_shared_change = path;
  if (!old_size) return;
  auto& known = state_.shared_files.try_emplace(path, *old_size).first->second;
  known = std::min(known, *old_size);
}

}  // namespace misfire::files
