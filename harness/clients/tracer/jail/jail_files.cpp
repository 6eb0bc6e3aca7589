#include "harness/clients/tracer/jail/jail_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/files.hpp"
#include "harness/base/time.hpp"
#include "harness/clients/system/descriptor.hpp"
#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Duration real_date() {
  return std::chrono::system_clock::now().time_since_epoch();
}

void set_time(const std::string& path, Duration time) {
  const std::array times{to_timespec(time), to_timespec(time)};
  utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

// Python trusts bytecode whose source has the same size and second. Here a file can be run, edited
// and run again with no time passing.
void remove_bytecode_of(const fs::path& source) {
  if (source.extension() != ".py") return;
  std::error_code none;
  for (const auto& entry : fs::directory_iterator(source.parent_path() / "__pycache__", none)) {
    if (entry.path().filename().string().starts_with(source.stem().string() + '.'))
      unlink(entry.path().c_str());
  }
}

// The kernel grants no read lease on a file that is open for writing.
bool may_have_a_writer(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  return file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
         fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0;
}

// In place, since a process may have it open.
void write_in_place(const std::string& path, const std::string& bytes) {
  const Descriptor file(
      checked(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600), path.c_str()));
  for (std::size_t written = 0; written < bytes.size();)
    written += checked(write(file.get(), &bytes[written], bytes.size() - written), path.c_str());
  checked(ftruncate(file.get(), std::ssize(bytes)), path.c_str());
}

}  // namespace

JailFiles::JailFiles(const Scheduler& world_clock, std::set<dev_t> users_devices)
    : clock_(world_clock),
      users_devices_(std::move(users_devices)),
      user_{static_cast<int>(geteuid()), static_cast<int>(getegid())},
      real_start_(real_date()) {
  begin_moment();
}

Duration JailFiles::next_stamp() {
  return last_stamp_ = std::max<Duration>(run_epoch + clock_.now(), last_stamp_ + 10ns);
}

// The kernel's clock for files lags by a tick.
bool JailFiles::is_real(const timespec& time) const {
  const auto date = to_duration(time);
  return date > real_start_ - 50ms && date < real_date() + 50ms;
}

JailFile JailFiles::as_shown(const struct stat& status) const {
  const Inode inode{status.st_dev, status.st_ino};
  const auto owner = owners_.find(inode);
  const auto stamped = stamps_.find(inode);
  const bool is_the_users = status.st_uid == 0 && users_devices_.contains(status.st_dev);
  return {status.st_mode,
          owner != owners_.end() ? owner->second
          : is_the_users         ? user_
                                 : JailUser{},
          !is_real(status.st_mtim)   ? to_duration(status.st_mtim).value_or(0s)
          : stamped == stamps_.end() ? moment_
                                     : stamped->second,
          static_cast<std::size_t>(status.st_size),
          status.st_nlink,
          inode};
}

std::optional<JailFile> JailFiles::status(const std::string& path) const {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  return as_shown(status);
}

std::string JailFiles::read(const std::string& path) {
  return fs::is_symlink(path) ? fs::read_symlink(path).string() : read_file(path, jail_disk_limit);
}

std::vector<std::string> JailFiles::list(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

void JailFiles::put(const std::string& path, const JailFile& file, const std::string* bytes) {
  auto present = status(path);
  if (present && ((present->mode ^ file.mode) & S_IFMT) != 0) remove(path), present.reset();
  if (S_ISLNK(file.mode) && bytes != nullptr && !(present && read(path) == *bytes)) {
    unlink(path.c_str());
    checked(symlink(bytes->c_str(), path.c_str()), path.c_str());
  }
  if (S_ISDIR(file.mode) && !present) checked(mkdir(path.c_str(), 0700), path.c_str());
  if (S_ISREG(file.mode) && bytes != nullptr) write_in_place(path, *bytes);
  if (!S_ISLNK(file.mode) && (!present || present->mode != file.mode))
    checked(chmod(path.c_str(), file.mode & ALLPERMS), path.c_str());
  set_owner(path, file.owner);
  note_change(path, /*in_its_content=*/true, /*in_its_folder=*/!present);
  const auto now = run_epoch + clock_.now();
  if (present && S_ISDIR(file.mode)) return;
  set_time(path, file.modified == now ? last_stamp_ : file.modified);
}

void JailFiles::link(const std::string& existing, const std::string& path) {
  remove(path);
  fs::create_hard_link(existing, path);
}

void JailFiles::remove(const std::string& path) {
  if (status(path) && fs::remove_all(path) > 0)
    note_change(path, /*in_its_content=*/false, /*in_its_folder=*/true);
}

std::string JailFiles::real_path(const std::string& path, bool follows) {
  constexpr int most_links = 40;
  fs::path wanted = path.substr(0, path.find_last_not_of('/') + 1);
  for (int links = 0; links < most_links; ++links) {
    std::error_code error;
    const auto name = wanted.filename();
    if (name.empty() || name == "." || name == "..")
      return fs::canonical(wanted.string() + "/", error);
    const auto folder = fs::canonical(wanted.parent_path(), error);
    if (error) break;
    const auto target = follows ? fs::read_symlink(folder / name, error) : fs::path();
    if (target.empty()) return folder / name;
    wanted = folder / target;
  }
  return "";
}

void JailFiles::set_owner(const std::string& path, JailUser owner) {
  if (struct stat status{}; lstat(path.c_str(), &status) == 0)
    owners_[{status.st_dev, status.st_ino}] = owner;
}

void JailFiles::stamp(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  stamps_[{status.st_dev, status.st_ino}] = next_stamp();
  unsettled_.insert(path);
}

void JailFiles::note_change(const std::string& path, bool in_its_content, bool in_its_folder) {
  remove_bytecode_of(path);
  if (in_its_folder) stamp(fs::path(path).parent_path());
  if (in_its_content) stamp(path);
  unsettled_.insert(path);
}

bool JailFiles::fix_time(const std::string& path) const {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !is_real(status.st_mtim)) return false;
  set_time(path, as_shown(status).modified);
  return true;
}

std::vector<std::string> JailFiles::settle() {
  std::vector<std::string> written;
  std::erase_if(watched_, [&](const std::string& path) {
    if (fix_time(path)) written.push_back(path);
    return !may_have_a_writer(path);
  });
  for (const auto& path : std::exchange(unsettled_, {})) fix_time(path);
  stamps_.clear();
  return written;
}

}  // namespace misfire::tracer
