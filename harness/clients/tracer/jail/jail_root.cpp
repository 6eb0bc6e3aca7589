#include "harness/clients/tracer/jail/jail_root.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/strings.hpp"
#include "harness/clients/files/entry.hpp"

namespace misfire::tracer {
namespace {

namespace fs = std::filesystem;

// The jail's memory covers this while it is built. No guest is given anything from there.
constexpr const char* building_site = "/dev/pts";

std::string link_to(const Descriptor& descriptor) {
  return fmt::format("/proc/thread-self/fd/{}", descriptor.get());
}

Descriptor open_place(const std::string& path) {
  return Descriptor(checked(open(path.c_str(), O_PATH | O_CLOEXEC), path.c_str()));
}

void mount_at(const std::string& target, const char* type, const std::string& source,
              unsigned long flags, const std::string& options = "") {
  checked(mount(source.c_str(), target.c_str(), type, flags, options.c_str()),
          ("mounting " + source).c_str());
}

// The flags that it has must be repeated, since a user namespace may not clear them.
void make_mount_read_only(const std::string& path) {
  struct statvfs status {};
  checked(statvfs(path.c_str(), &status), "statvfs");
  mount_at(path, nullptr, path,
           MS_REMOUNT | MS_BIND | MS_RDONLY | (status.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC)));
}

std::vector<std::string> list_mount_points() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    endmntent);
  checked(table ? 0 : -1, "/proc/self/mounts");
  std::vector<std::string> points;
  std::vector<char> line(1 << 16);
  for (mntent entry{}; getmntent_r(table.get(), &entry, line.data(), line.size()) != nullptr;)
    points.emplace_back(entry.mnt_dir);
  return points;
}

void write_stand_in(const char* path) {
  struct Executable {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    // mov $SYS_exit_group, %eax; xor %edi, %edi; syscall
    std::array<unsigned char, 16> code{0xb8, SYS_exit_group, 0, 0, 0, 0x31, 0xff, 0x0f, 0x05};
  };
  constexpr Elf64_Addr base = 0x400000;
  const Executable program{
      {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
       ET_EXEC,
       EM_X86_64,
       EV_CURRENT,
       base + offsetof(Executable, code),
       offsetof(Executable, segment),
       0,
       0,
       sizeof(Elf64_Ehdr),
       sizeof(Elf64_Phdr),
       1,
       0,
       0,
       0},
      {PT_LOAD, PF_R | PF_X, 0, base, base, sizeof program, sizeof program, 4096}};
  const Descriptor file(checked(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0755), path));
  checked(write(file.get(), &program, sizeof program), path);
}

// The jail's root cannot write in a folder whose owner is not misfire's user. A folder that is in
// the upper layer too takes its owner from there.
void claim_folders(const fs::path& lower, const fs::path& upper, int depth) {
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(lower, unreadable)) {
    if (entry.is_symlink(unreadable) || !entry.is_directory(unreadable)) continue;
    const auto name = entry.path().filename();
    mkdir((upper / name).c_str(), 0755);
    if (name == "local" || depth > 1)
      claim_folders(entry, upper / name, name == "local" ? 3 : depth - 1);
  }
}

}  // namespace

JailRoot::JailRoot(const JailSpec& spec) : mount_points_(list_mount_points()) {
  mount_at("/", nullptr, "/", MS_REC | MS_PRIVATE);
  mount_at(building_site, "tmpfs", "memory", MS_NOSUID | MS_NODEV,
           fmt::format("size={},nr_inodes=200000", jail_disk_limit));
  checked(chdir(building_site), building_site);
  memory_ = open_place(".");
  for (const char* name : {"root", "own"}) checked(mkdir(name, 0755), name);
  write_stand_in("own/stand-in");
  if (const auto image = spec.shares.find("/"); image != spec.shares.end()) {
    lay_over(image->second.source, open_place("root"));
  } else {
    mount_at("root", nullptr, "root", MS_BIND);
  }
  root_ = open_place("root");
  for (const auto& [path, given] : spec.shares) {
    if (path != "/" && !files::is_within(path, "/dev") && !files::is_within(path, "/proc"))
      share(given.source, path, given.is_the_users);
  }
  add_devices();
  make_folder("/sys");
  place_for_proc_ = make_folder("/proc");
}

Descriptor JailRoot::make_folder(const std::string& path) const {
  const open_how how{O_PATH | O_DIRECTORY | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const auto try_to_open = [&] {
    long result = 0;
    // A mount or a rename anywhere on the machine can make the kernel unsure of a "..".
    do {
      result = syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how);
    } while (result < 0 && errno == EAGAIN);
    return static_cast<int>(result);
  };
  if (Descriptor folder(try_to_open()); folder) return folder;
  const fs::path wanted(path);
  if (errno == ENOENT)
    mkdirat(make_folder(wanted.parent_path()).get(), wanted.filename().c_str(), 0755);
  return Descriptor(checked(try_to_open(), path.c_str()));
}

void JailRoot::bind_file(const std::string& source, const std::string& path) const {
  const fs::path wanted(path);
  const auto folder = make_folder(wanted.parent_path());
  const auto target = link_to(folder) / wanted.filename();
  checked(mknod(target.c_str(), S_IFREG, 0), path.c_str());
  mount_at(target, nullptr, source, MS_BIND);
  make_mount_read_only(target);
}

void JailRoot::lay_over(const std::string& source, const Descriptor& target) {
  const auto lower = open_place(source);
  struct stat status {};
  fstat(lower.get(), &status);
  const auto upper = fmt::format("upper{}", ++overlays_);
  const auto work = fmt::format("work{}", overlays_);
  for (const auto& name : {upper, work}) checked(mkdir(name.c_str(), status.st_mode), "mkdir");
  if (source == "/usr") claim_folders(source, upper, 1);
  checked(mount("overlay", link_to(target).c_str(), "overlay", MS_NOSUID | MS_NODEV,
                fmt::format("lowerdir={},upperdir={},workdir={},userxattr,xino=on", link_to(lower),
                            upper, work)
                    .c_str()),
          ("mounting an overlay on " + printable(source)).c_str());
}

void JailRoot::share(const std::string& source, const std::string& path, bool is_the_users) {
  const auto target = make_folder(path);
  const bool is_empty = source.empty() || files::is_within(source, "/dev") ||
                        files::is_within(source, "/proc") || files::is_within(source, "/sys");
  const auto is_inside = [&](const std::string& point) {
    return point != source && files::is_within(point, source);
  };
  if (!is_empty && std::ranges::none_of(mount_points_, is_inside)) {
    lay_over(source, target);
    if (struct stat status{}; is_the_users && fstat(make_folder(path).get(), &status) == 0)
      users_devices_.insert(status.st_dev);
    return;
  }
  const auto own = fmt::format("empty{}", ++overlays_);
  checked(mkdir(own.c_str(), 0755), "mkdir");
  mount_at(link_to(target), nullptr, own, MS_BIND);
  if (is_empty) return;
  // An overlay would lay bare what a mount inside it covers, so the kernel refuses one.
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(source, unreadable)) {
    const auto name = entry.path().filename();
    if (entry.is_symlink(unreadable)) {
      fs::copy_symlink(entry, own / name, unreadable);
    } else if (entry.is_regular_file(unreadable)) {
      bind_file(entry.path(), path / name);
    } else if (entry.is_directory(unreadable) && access(entry.path().c_str(), R_OK | X_OK) == 0) {
      share(entry.path(), path / name, is_the_users);
    }
  }
}

void JailRoot::add_devices() {
  share("", "/dev");
  const auto devices = make_folder("/dev");
  for (const std::string name : {"full", "null", "random", "tty", "urandom", "zero"})
    bind_file("/dev/" + name, "/dev/" + name);
  for (const auto& [name, target] : {std::pair{"fd", "/proc/self/fd"},
                                     {"ptmx", "pts/ptmx"},
                                     {"stdin", "/proc/self/fd/0"},
                                     {"stdout", "/proc/self/fd/1"},
                                     {"stderr", "/proc/self/fd/2"}})
    checked(symlinkat(target, devices.get(), name), name);
  checked(mkdirat(devices.get(), "shm", 01777), "shm");
  mount_at(link_to(make_folder("/dev/pts")), "devpts", "devpts", MS_NOSUID | MS_NOEXEC,
           "newinstance,ptmxmode=0666,mode=0620,max=64");
  mount_at(link_to(make_folder(misfire_folder_in_jail)), nullptr, "own", MS_BIND);
  make_mount_read_only(link_to(make_folder(misfire_folder_in_jail)));
}

void JailRoot::enter() {
  place_for_proc_.reset();
  checked(fchdir(root_.get()), "fchdir");
  checked(syscall(SYS_pivot_root, ".", "."), "pivot_root");
  checked(umount2(".", MNT_DETACH), "letting go of the machine's files");
  checked(chdir("/"), "chdir");
  // These tell of the user's keys and of the machine's other processes.
  for (const char* path : {"/proc/keys", "/proc/timer_list", "/proc/sched_debug"}) {
    if (access(path, F_OK) == 0) mount_at(path, nullptr, "/dev/null", MS_BIND);
  }
  make_mount_read_only("/proc");
}

std::string JailRoot::own_folder() const {
  return link_to(memory_) + "/own";
}

bool JailRoot::is_full() const {
  struct statvfs status {};
  return fstatvfs(memory_.get(), &status) == 0 && (status.f_bfree == 0 || status.f_ffree == 0);
}

}  // namespace misfire::tracer
