// A jail's files with the owners and times that its processes are shown. The kernel knows only one
// user there, and only the real clock.
#pragma once

#include <sys/stat.h>

#include <set>

#include "harness/provider/jail.hpp"
#include "harness/sim/scheduler.hpp"

namespace misfire::tracer {

// Files that change at one moment are stamped in order, just after it. A guest's clock is this far
// ahead of the world's, so that none of them is in its future.
inline constexpr Duration guest_clock_lead = std::chrono::milliseconds(1);

// All that takes a path is the agent's work, and may throw std::system_error.
class JailFiles {
 public:
  // On those devices, what misfire's user owns is shown as theirs, and not as root's.
  JailFiles(const Scheduler& world_clock, std::set<dev_t> users_devices);

  // ---- As `Jail` has them.

  std::optional<JailFile> status(const std::string& path) const;
  static std::string read(const std::string& path);
  static std::vector<std::string> list(const std::string& folder);
  void put(const std::string& path, const JailFile& file, const std::string* bytes);
  void link(const std::string& existing, const std::string& path);
  void remove(const std::string& path);

  // ---- For a process's calls.

  // Free of links, but for its last name unless that is followed. Empty if it leads nowhere.
  static std::string real_path(const std::string& path, bool follows);
  JailFile as_shown(const struct stat& status) const;
  void set_owner(const std::string& path, JailUser owner);
  // `in_its_folder` if a name was added or removed there.
  void note_change(const std::string& path, bool in_its_content, bool in_its_folder);
  // A process may have it open for writing.
  void watch(const std::string& path) { watched_.insert(path); }

  // For when all processes wait. Gives each changed file its time for good, and returns the watched
  // ones that have been written.
  std::vector<std::string> settle();
  bool needs_settling() const { return !watched_.empty() || !unsettled_.empty(); }
  // For when the clock may have moved.
  void begin_moment() { moment_ = next_stamp(); }

 private:
  using Inode = std::pair<dev_t, ino_t>;

  Duration next_stamp();
  bool is_real(const timespec& time) const;
  void stamp(const std::string& path);
  // Returns whether it still had the kernel's time.
  bool fix_time(const std::string& path) const;

  const Scheduler& clock_;
  std::set<dev_t> users_devices_;
  JailUser user_;
  Duration real_start_;
  Duration last_stamp_{};
  Duration moment_{};
  std::map<Inode, JailUser> owners_;
  std::map<Inode, Duration> stamps_;
  std::set<std::string> unsettled_;
  std::set<std::string> watched_;
};

}  // namespace misfire::tracer
