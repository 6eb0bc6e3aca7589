// Listing, adding, removing and moving names. The checks come in the order of Linux's own, so that
// a call fails with the error that it would really get.
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <tuple>

#include "harness/base/strings.hpp"
#include "harness/clients/files/view.hpp"

namespace misfire::files {
namespace {

// A position must survive changes to the folder, and fit any file system's lseek. New names count
// down from here, so a listing that has begun never meets them. The machine's count up.
constexpr std::int64_t middle_position = std::int64_t{1} << 30;
constexpr std::int64_t end_position = INT_MAX;

// Far from the numbers that disks use, and still exact as a JavaScript number.
constexpr ino_t first_new_inode = ino_t{1} << 44;

std::int64_t position_after(std::size_t index) {
  return middle_position + 1 + static_cast<std::int64_t>(index);
}

}  // namespace

bool View::lists_differently(const Entry& folder) const {
  if (folder.record == unchanged) return false;
  const auto& known = state_.records[folder.record];
  return !known.names.empty() || known.real != known.original || is_removed(folder);
}

const View::Listing& View::listing_of(const std::string& folder, bool afresh) {
  const auto [place, is_new] = listings_.try_emplace(folder);
  auto& listing = place->second;
  if (!is_new && !afresh) return listing;
  listing = {};
  if (folder.empty()) listing.names = {{".", 1, DT_DIR}, {"..", 1, DT_DIR}};
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  while (const auto* found = stream ? readdir(stream.get()) : nullptr) {
    listing.names.push_back({found->d_name, found->d_ino, found->d_type, found->d_off});
    listing.known.emplace(found->d_name);
  }
  return listing;
}

std::vector<Listed> View::list(const Entry& folder, std::int64_t position, std::size_t most) {
  static const Record as_it_is;
  const auto& known = folder.record == unchanged ? as_it_is : record(folder);
  const auto& listing = listing_of(folder.record == unchanged ? folder.real : known.original,
                                   position == 0 && is_exempt(folder));
  const auto& old = listing.names;
  // The kernel may have begun the listing, before the folder was changed.
  const auto last = std::ranges::find(old, position, &Listed::next);
  if (position != 0 && last != old.end())
    position = last + 1 == old.end() ? end_position : position_after(last - old.begin());

  std::vector<Listed> names;
  const auto add_changed = [&](const std::string& name, int index, std::int64_t next) {
    if (index == unchanged || next <= position) return;
    const auto& file = state_.records[index];
    names.push_back({name, file.id.second, static_cast<unsigned char>(IFTODT(file.type)), next});
  };
  for (const auto& [name, to] : known.names) {
    if (!listing.known.contains(name)) add_changed(name, to.record, middle_position - to.order);
  }
  std::ranges::sort(names, {}, &Listed::next);
  for (std::size_t i = std::max<std::int64_t>(0, position - middle_position);
       i < old.size() && names.size() <= most; ++i) {
    if (const auto name = known.names.find(old[i].name); name != known.names.end()) {
      add_changed(old[i].name, name->second.record, position_after(i));
    } else {
      const auto inode = old[i].name == "." ? folder.id.second : old[i].inode;
      names.push_back({old[i].name, inode, old[i].type, position_after(i)});
    }
  }
  if (!names.empty()) names.back().next = end_position;
  names.resize(std::min(names.size(), most));
  return names;
}

int View::record_for(const Entry& entry) {
  if (entry.record != unchanged) return entry.record;
  const auto [known, is_new] = state_.by_id.try_emplace(entry.id, state_.records.size());
  if (!is_new) return known->second;
  Record made{entry.path, entry.real, entry.real, entry.type, entry.id};
  status(entry, made.shown);
  state_.by_real[entry.real] = known->second;
  state_.records.push_back(std::move(made));
  return known->second;
}

void View::note_change(const std::string& path) {
  need_every_call();
  if (watched_.contains(path.substr(0, path.rfind('/')))) {
    throw CannotKeepPrivate(
        concat({"a change to ", printable(path), ", because its folder is watched with inotify"}));
  }
  if (is_bytecode(path)) return;
  // The run's folder holds the temporary ones, and beside them misfire's own files.
  const bool is_temporary = is_within(path, setup_.folder);
  state_.has_changes = state_.has_changes || !is_temporary ||
                       path.find("/tmp/", setup_.folder.size()) != std::string::npos;
  state_.has_lasting_changes =
      state_.has_lasting_changes || (!is_temporary && path != setup_.answer_file);
}

void View::set_name(const Place& place, int index, Party party) {
  if (party != Party::misfire) note_change(place.entry.path);
  const auto folder = record_for(place.folder);
  auto& known = state_.records[folder];
  auto& name = known.names[place.name];
  if (name.record == unchanged) name.order = ++state_.names_added;
  name.record = index;
  name.party = party;
  if (party != Party::misfire) known.shown.stx_mtime = known.shown.stx_ctime = stamp();
}

void View::count_link(int index, int change) {
  auto& known = state_.records[index];
  // Some file systems give every folder one link.
  if (known.type != S_IFDIR || known.shown.stx_nlink > 1) known.shown.stx_nlink += change;
}

int View::may_create(const Place& place) {
  if (place.error != 0) return place.error;
  if (place.entry.exists()) return EEXIST;
  return is_removed(place.folder) ? ENOENT : may_access(place.folder.real, W_OK | X_OK);
}

Entry View::add(const Place& place, std::string real, mode_t type, Party party) {
  const int index = static_cast<int>(state_.records.size());
  Record made{place.entry.path, std::move(real), "", type};
  made.id = {place.folder.id.first, first_new_inode + index};
  made.is_own = true;
  made.changed_by = party;
  struct statx folder {};
  status(place.folder, folder);
  auto& shown = made.shown;
  shown.stx_nlink = place.name.empty() ? 0 : type == S_IFDIR ? 2 : 1;
  shown.stx_uid = geteuid();
  shown.stx_gid = (folder.stx_mode & S_ISGID) != 0 ? folder.stx_gid : getegid();
  shown.stx_atime = shown.stx_btime = shown.stx_ctime = shown.stx_mtime = stamp();
  state_.by_real[made.real] = index;
  state_.records.push_back(std::move(made));
  if (!place.name.empty()) set_name(place, index, party);
  if (type == S_IFDIR) count_link(record_for(place.folder), 1);
  return entry_of(index);
}

int View::link(const Entry& file, const Place& to, Party party) {
  if (!to.entry.exists() && to.error == 0 && to.wants_folder) return ENOENT;
  if (const int error = may_create(to)) return error;
  if (is_exempt(file) || is_exempt(to.entry)) return EXDEV;
  if (file.is_folder()) return EPERM;
  const auto index = record_for(file);
  set_name(to, index, party);
  auto& known = state_.records[index];
  if (known.shown.stx_nlink++ == 0 || !known.old_size) known.path = to.entry.path;
  known.shown.stx_ctime = stamp();
  known.old_size = known.old_size.value_or(0);
  known.changed_by = party;
  return 0;
}

int View::may_remove(const Place& place) {
  if (const int error = may_access(place.folder.real, W_OK | X_OK)) return error;
  struct statx folder {};
  struct statx file {};
  const auto user = geteuid();
  if (user == 0 || status(place.folder, folder) != 0 || (folder.stx_mode & S_ISVTX) == 0) return 0;
  status(place.entry, file);
  return user == folder.stx_uid || user == file.stx_uid ? 0 : EPERM;
}

int View::remove(const Place& place, bool as_folder, Party party) {
  const auto& entry = place.entry;
  if (place.error == 0 && !place.has_own_name()) {
    if (!as_folder) return EISDIR;
    return place.name.empty() ? EBUSY : place.name == "." ? EINVAL : ENOTEMPTY;
  }
  if (place.error != 0 || !entry.exists()) return place.lookup_error();
  if (!as_folder && place.wants_folder) return entry.is_folder() ? EISDIR : ENOTDIR;
  if (const int error = may_remove(place)) return error;
  if (as_folder != entry.is_folder()) return as_folder ? ENOTDIR : EISDIR;
  if (as_folder && entry.id.first != place.folder.id.first) return EBUSY;
  if (as_folder && list(entry, 0, 3).size() != 2) return ENOTEMPTY;

  const auto index = record_for(entry);
  set_name(place, unchanged, party);
  if (as_folder) count_link(record_for(place.folder), -1);
  auto& known = state_.records[index];
  known.shown.stx_nlink = as_folder ? 0 : known.shown.stx_nlink - 1;
  known.shown.stx_ctime = stamp();
  if (known.shown.stx_nlink > 0 && known.path == entry.path) {
    for (const auto& folder : state_.records) {
      for (const auto& [name, to] : folder.names) {
        if (to.record == index) known.path = join(folder.path, name);
      }
    }
  }
  // A small one stays in the store, so that a copy of the client can open it again.
  constexpr off_t large = off_t{1} << 20;
  if (struct stat status{}; known.shown.stx_nlink == 0 && known.is_own &&
                            lstat(known.real.c_str(), &status) == 0 && status.st_size > large)
    unlink(known.real.c_str());
  return 0;
}

int View::may_replace(const Place& from, const Place& to, bool exchanges) {
  const auto& source = from.entry;
  const auto& target = to.entry;
  if (const int error = may_remove(from)) return error;
  if (const int error = target.exists() ? may_remove(to) : may_create(to)) return error;
  if (target.exists() && !exchanges && source.is_folder() != target.is_folder())
    return source.is_folder() ? ENOTDIR : EISDIR;
  // A folder that gets another parent has its ".." rewritten.
  for (const auto* moved : {&source, exchanges ? &target : &source}) {
    if (!moved->is_folder()) continue;
    if (const int error = from.folder.id == to.folder.id ? 0 : may_access(moved->real, W_OK))
      return error;
    if (moved->id.first != from.folder.id.first) return EBUSY;
  }
  return !exchanges && target.is_folder() && list(target, 0, 3).size() != 2 ? ENOTEMPTY : 0;
}

int View::rename(const Place& from, const Place& to, unsigned flags, Party party) {
  const auto& source = from.entry;
  const auto& target = to.entry;
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  const bool keeps_target = (flags & RENAME_NOREPLACE) != 0;
  if (flags > RENAME_EXCHANGE) return EINVAL;
  if (from.error != 0 || to.error != 0) return from.error != 0 ? from.error : to.error;
  if (from.folder.id.first != to.folder.id.first) return EXDEV;
  if (!from.has_own_name()) return EBUSY;
  if (!to.has_own_name()) return keeps_target ? EEXIST : EBUSY;
  if (!source.exists() || (exchanges && !target.exists())) return ENOENT;
  if (keeps_target && target.exists()) return EEXIST;
  if (exchanges && to.wants_folder && !target.is_folder()) return ENOTDIR;
  if (!source.is_folder() && (from.wants_folder || (to.wants_folder && !exchanges))) return ENOTDIR;
  if (is_within(to.folder.path, source.path)) return EINVAL;
  if (is_within(from.folder.path, target.path)) return exchanges ? EINVAL : ENOTEMPTY;
  if (target.exists() && source.id == target.id) return 0;
  if (const int error = may_replace(from, to, exchanges)) return error;
  if (is_exempt(source) || is_exempt(target))
    return exchanges || !source.is_regular() ? EXDEV : move_across(from, to, party);

  const auto moved = record_for(source);
  const auto other = exchanges ? record_for(target) : unchanged;
  if (target.exists() && !exchanges) remove(to, target.is_folder(), party);
  set_name(from, other, party);
  set_name(to, moved, party);
  const auto arrive = [&](int index, const Place& old_place, const Place& place) {
    const bool is_folder = state_.records[index].type == S_IFDIR;
    count_link(record_for(old_place.folder), is_folder ? -1 : 0);
    count_link(record_for(place.folder), is_folder ? 1 : 0);
    auto& known = state_.records[index];
    known.path = place.entry.path;
    known.shown.stx_ctime = stamp();
    known.old_size = known.old_size.value_or(0);
    known.changed_by = party;
  };
  if (source.is_folder() || target.is_folder()) move_path(source.path, target.path);
  arrive(moved, from, to);
  if (exchanges) arrive(other, to, from);
  return 0;
}

// What was below each of the two is now below the other.
void View::move_path(const std::string& from, const std::string& to) {
  state_.has_moved_folders = true;
  for (auto& known : state_.records) {
    if (known.path.starts_with(from + '/')) {
      known.path.replace(0, from.size(), to);
    } else if (known.path.starts_with(to + '/')) {
      known.path.replace(0, to.size(), from);
    }
  }
}

// A regular file moves into a shared path, or out of one. That is how a file is replaced whole.
int View::move_across(const Place& from, const Place& to, Party party) {
  namespace fs = std::filesystem;
  if (is_shared(from.entry.path) && !is_exempt(to.entry)) {
    auto copy = store_.copy(from.entry.real, /*with_content=*/true);
    if (unlink(from.entry.real.c_str()) != 0) return errno;
    note_shared_change(from.entry.path);
    if (to.entry.exists()) remove(to, /*as_folder=*/false, party);
    record(add(to, std::move(copy), S_IFREG, party)).old_size = 0;
    return 0;
  }
  if (!is_shared(to.entry.path) || is_exempt(from.entry)) return EXDEV;
  std::error_code failed;
  if (to.entry.type == S_IFLNK) fs::remove(to.entry.real, failed);
  fs::copy_file(from.entry.real, to.entry.real, fs::copy_options::overwrite_existing, failed);
  if (failed) return failed.value();
  note_shared_change(to.entry.path, 0);
  return remove(from, /*as_folder=*/false, party);
}

}  // namespace misfire::files
