// Timers that run while the client does something else: alarms, POSIX timers and timerfds.
#pragma once

#include <sys/stat.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "harness/clients/tracer/thread/vdso.hpp"

namespace misfire::tracer {

class Timers {
 public:
  // The named pipes for timerfds are made in `folder`, which the tree knows as `its_folder`.
  Timers(std::string folder, std::string its_folder)
      : folder_(std::move(folder)), its_folder_(std::move(its_folder)) {}

  // At a call's entry. Returns whether `leave` must see its exit.
  bool enter(Syscall& call, pid_t process, Duration now, Workspace& workspace);
  void leave(const Syscall& entry, const Syscall& exit, pid_t process);
  // An alarm outlives an exec, and a POSIX timer does not.
  void forget(pid_t process, bool keep_alarm);

  // A fork loses these.
  bool has_posix_timer() const;
  // Whether a file is the named pipe that stands in for a timerfd.
  bool is_timerfd(const struct stat& file) const;
  // Drops the timerfds that are closed and will never be due, so that no copy pays for them.
  void forget_unused();
  // A snapshot holds the old pipes open, which would hide that a copy has closed one.
  void make_pipes_anew() const;
  // For a copy of a client of one process, which has the new pipes open.
  void move_to(pid_t process);

  std::optional<Duration> next_due() const;
  void fire_next(Duration now);

 private:
  enum class Kind { alarm, posix, descriptor };
  // A timerfd belongs to no process, and is known by its inode.
  using Key = std::tuple<Kind, pid_t, std::uint64_t>;

  struct Timer {
    Duration origin{};
    sigevent event{};
    std::string pipe{};
    std::optional<Duration> due{};
    Duration interval{};
    std::uint64_t order = 0;
  };

  struct Setting {
    Duration value;
    Duration interval;
  };

  Setting set(Timer& timer, Setting setting, bool absolute, Duration now);
  void set_alarm(Syscall& call, pid_t process, Duration now);
  void set_or_get(Syscall& call, const Key& key, bool sets, Duration now);
  bool create_descriptor(Syscall& call, Workspace& workspace);

  std::string folder_;
  std::string its_folder_;
  std::map<Key, Timer> timers_;
  std::uint64_t settings_ = 0;
  std::size_t pipes_ = 0;
};

}  // namespace misfire::tracer
