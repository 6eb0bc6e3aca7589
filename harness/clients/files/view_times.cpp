// The status of files, with times on the run's clock. A file of the machine's is as old at the
// start of each run as it really is, and one that the run writes gets the simulated date.
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "harness/clients/files/view.hpp"
#include "harness/clients/system/descriptor.hpp"

namespace misfire::files {
namespace {

using namespace std::chrono_literals;

int real_status(const std::string& real, struct statx& status) {
  const unsigned wanted = STATX_BASIC_STATS | STATX_BTIME;
  return statx(AT_FDCWD, real.c_str(), AT_SYMLINK_NOFOLLOW, wanted, &status) == 0 ? 0 : errno;
}

// The kernel grants a lease only if nobody has the file open for writing, or mapped so.
bool is_closed(const std::string& real) {
  const Descriptor file(open(real.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  // A broken lease sends a signal, and this one is ignored.
  return !file ||
         (fcntl(file.get(), F_SETSIG, SIGURG) == 0 && fcntl(file.get(), F_SETLEASE, F_RDLCK) == 0 &&
          fcntl(file.get(), F_SETLEASE, F_UNLCK) == 0);
}

}  // namespace

struct stat in_older_form(const struct statx& status) {
  const auto time = [](const statx_timestamp& stamp) {
    return timespec{stamp.tv_sec, stamp.tv_nsec};
  };
  struct stat older {};
  older.st_dev = makedev(status.stx_dev_major, status.stx_dev_minor);
  older.st_ino = status.stx_ino;
  older.st_nlink = status.stx_nlink;
  older.st_mode = status.stx_mode;
  older.st_uid = status.stx_uid;
  older.st_gid = status.stx_gid;
  older.st_rdev = makedev(status.stx_rdev_major, status.stx_rdev_minor);
  older.st_size = static_cast<off_t>(status.stx_size);
  older.st_blksize = status.stx_blksize;
  older.st_blocks = static_cast<blkcnt_t>(status.stx_blocks);
  older.st_atim = time(status.stx_atime);
  older.st_mtim = time(status.stx_mtime);
  older.st_ctim = time(status.stx_ctime);
  return older;
}

// Bytecode, and the caches of installed software, hold the real times of what they were made from.
bool View::keeps_real_times(std::string_view path) const {
  return !setup_.date || path.ends_with(".py") || path.starts_with("/usr/lib") ||
         path.starts_with("/usr/local/lib/") || path.starts_with("/usr/share/") || is_shared(path);
}

int View::status(const Entry& entry, struct statx& status, bool real_times) {
  const int error = real_status(entry.real, status);
  if (entry.record == unchanged) {
    if (error != 0 || real_times || keeps_real_times(entry.real)) return error;
    for (auto* time : {&status.stx_atime, &status.stx_btime, &status.stx_ctime, &status.stx_mtime})
      time->tv_sec += (*setup_.date - common_.started()) / 1s;
    return 0;
  }
  if (error != 0) return error;
  const auto& known = record(entry);
  if (known.is_own && entry.is_regular() && status.stx_mtime.tv_sec != 0) {
    if (std::ranges::count(being_written_, entry.record) == 0)
      being_written_.push_back(entry.record);
    notice_writes();
  }
  const auto& shown = known.shown;
  status.stx_dev_major = major(known.id.first);
  status.stx_dev_minor = minor(known.id.first);
  status.stx_ino = known.id.second;
  status.stx_nlink = shown.stx_nlink;
  status.stx_uid = shown.stx_uid;
  status.stx_gid = shown.stx_gid;
  status.stx_atime = shown.stx_atime;
  status.stx_btime = shown.stx_btime;
  status.stx_ctime = shown.stx_ctime;
  status.stx_mtime = shown.stx_mtime;
  return 0;
}

// The simulated clock stands still while a client works, so each stamp is a nanosecond later than
// the last. Tools such as make then see which file is newer.
struct statx_timestamp View::stamp() {
  const auto date = std::max(setup_.date ? state_.date : real_date(), state_.last_stamp + 1ns);
  state_.last_stamp = date;
  return {date / 1s, static_cast<std::uint32_t>((date % 1s).count()), 0};
}

// Writes do not stop the client. They show in the real time of the store's file, which is zero
// until then.
void View::notice_writes() {
  std::vector<int> closed;
  if (being_written_.size() > most_being_written_) {
    std::ranges::copy_if(being_written_, std::back_inserter(closed), [&](int index) {
      const auto& known = state_.records[index];
      return known.opens_under_way == 0 && is_closed(known.real);
    });
    most_being_written_ = 2 * (being_written_.size() - closed.size()) + 4;
  }
  for (const int index : being_written_) {
    auto& known = state_.records[index];
    struct statx status {};
    if (real_status(known.real, status) != 0 || status.stx_mtime.tv_sec == 0) continue;
    const std::array<timespec, 2> cleared{{{0, UTIME_OMIT}, {}}};
    utimensat(AT_FDCWD, known.real.c_str(), cleared.data(), 0);
    known.shown.stx_mtime = known.shown.stx_ctime = setup_.date ? stamp() : status.stx_mtime;
  }
  std::erase_if(being_written_, [&](int index) { return std::ranges::count(closed, index) > 0; });
}

int View::set_times(const Entry& entry, const timespec& accessed, const timespec& modified,
                    Party party) {
  struct statx before {};
  if (const int error = status(entry, before)) return error;
  if (geteuid() != 0 && before.stx_uid != geteuid()) {
    if (accessed.tv_nsec != UTIME_NOW || modified.tv_nsec != UTIME_NOW) return EPERM;
    if (const int error = may_access(entry.real, W_OK)) return error;
  }
  note_change(entry.path);
  notice_writes();
  auto& known = state_.records[record_for(entry)];
  const auto now = known.shown.stx_ctime = stamp();
  const auto set = [&](const timespec& given, struct statx_timestamp& time) {
    if (given.tv_nsec == UTIME_OMIT) return;
    time = given.tv_nsec == UTIME_NOW
               ? now
               : statx_timestamp{given.tv_sec, static_cast<std::uint32_t>(given.tv_nsec), 0};
  };
  set(accessed, known.shown.stx_atime);
  set(modified, known.shown.stx_mtime);
  if (!known.old_size) known.changed_by = party;
  return 0;
}

void View::advance_to(Duration date) {
  notice_writes();
  state_.date = date;
}

}  // namespace misfire::files
