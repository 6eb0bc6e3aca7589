#include "harness/clients/files/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/xattr.h>

#include <array>
#include <filesystem>
#include <tuple>

#include "harness/base/strings.hpp"
#include "harness/clients/files/entry.hpp"
#include "harness/clients/system/descriptor.hpp"

namespace misfire::files {
namespace {

constexpr off_t largest_copy = off_t{1} << 30;

bool write_new(const std::string& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  return file && (content.empty() ||
                  write(file.get(), content.data(), content.size()) == std::ssize(content));
}

void copy_attributes(const std::string& from, const std::string& to) {
  const auto size = llistxattr(from.c_str(), nullptr, 0);
  if (size <= 0) return;
  std::string names(size, '\0');
  names.resize(std::max<ssize_t>(0, llistxattr(from.c_str(), names.data(), names.size())));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const auto name : split(names, '\0')) {
    const auto length = lgetxattr(from.c_str(), name.data(), value.data(), value.size());
    if (length >= 0) lsetxattr(to.c_str(), name.data(), value.data(), length, 0);
  }
}

}  // namespace

Store::Store(std::string folder) : folder_(std::move(folder)) {
  checked(mkdir(folder_.c_str(), 0700), "making a folder for the client's files");
}

bool Store::holds(std::string_view path) const {
  return path.size() > folder_.size() && is_within(path, folder_);
}

std::string Store::new_name() {
  return fresh_.emplace_back(join(folder_, std::to_string(++count_)));
}

std::string Store::make(mode_t mode, std::string_view content) {
  auto path = new_name();
  const bool made = S_ISREG(mode)   ? write_new(path, content)
                    : S_ISDIR(mode) ? mkdir(path.c_str(), 0700) == 0
                    : S_ISLNK(mode) ? symlink(std::string(content).c_str(), path.c_str()) == 0
                                    : mknod(path.c_str(), mode, 0) == 0;
  if (!made) {
    throw CannotKeepPrivate(fmt::format("a new file, because the temporary folder refuses it ({})",
                                        std::generic_category().message(errno)));
  }
  if (!S_ISLNK(mode)) chmod(path.c_str(), mode & ALLPERMS);
  clear_times(path);
  return path;
}

std::string Store::copy(const std::string& from, bool with_content) {
  const auto refuse = [&](std::string_view why) {
    throw CannotKeepPrivate(fmt::format("a change to {}, because {}", printable(from), why));
  };
  struct stat status {};
  if (lstat(from.c_str(), &status) != 0) refuse("something else has removed it");
  const auto mode = status.st_mode;
  if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISSOCK(mode)) refuse("it is a device or a socket");
  std::error_code failed;
  std::string path;
  if (S_ISREG(mode) && with_content) {
    if (status.st_size > largest_copy) refuse("it is over 1 GiB, and each run would copy it");
    // A snapshot's file may be one that its owner cannot read.
    const bool is_locked = holds(from) && (mode & S_IRUSR) == 0;
    if (is_locked) chmod(from.c_str(), S_IRUSR);
    std::filesystem::copy_file(from, path = new_name(), failed);
    if (is_locked) chmod(from.c_str(), mode & ALLPERMS);
  } else {
    path = make(mode, S_ISLNK(mode) ? std::filesystem::read_symlink(from, failed).string() : "");
  }
  if (failed) refuse(fmt::format("it cannot be copied ({})", failed.message()));
  if (!S_ISLNK(mode)) chmod(path.c_str(), 0700);
  copy_attributes(from, path);
  if (status.st_uid != geteuid() || status.st_gid != getegid())
    std::ignore = lchown(path.c_str(), geteuid() == 0 ? status.st_uid : -1, status.st_gid);
  if (!S_ISLNK(mode)) chmod(path.c_str(), mode & ALLPERMS);
  clear_times(path);
  return path;
}

void Store::clear() {
  for (const auto& path : std::exchange(fresh_, {})) std::remove(path.c_str());
}

void clear_times(const std::string& path) {
  const std::array<timespec, 2> zero{};
  utimensat(AT_FDCWD, path.c_str(), zero.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace misfire::files
