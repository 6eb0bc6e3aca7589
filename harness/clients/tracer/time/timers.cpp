#include "harness/clients/tracer/time/timers.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "harness/clients/system/descriptor.hpp"

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

Descriptor open_timer_pipe(const std::string& path, int mode) {
  return opened(open(path.c_str(), mode | O_NONBLOCK | O_CLOEXEC), "firing a timer");
}

bool has_a_reader(const std::string& path) {
  return static_cast<bool>(open_timer_pipe(path, O_WRONLY));
}

struct stat status_of_timer_pipe(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0)
    throw Unmodelled("a timerfd with no named pipe to stand in for it");
  return status;
}

// Returns its inode.
ino_t make_timer_pipe(const std::string& path) {
  // An earlier copy of the client may have left one.
  unlink(path.c_str());
  mkfifo(path.c_str(), 0600);
  return status_of_timer_pipe(path).st_ino;
}

// A timerfd cannot be fired from outside, so the client is given a named pipe in its place. Like a
// timerfd, that is readable when it holds a count. Returns false once the client has closed it.
bool set_count(const std::string& path, std::uint64_t added, bool reset) {
  if (!has_a_reader(path)) return false;
  const auto pipe = open_timer_pipe(path, O_RDWR);
  std::uint64_t count = 0;
  if (read(pipe.get(), &count, sizeof count) < 0 || reset) count = 0;
  count += added;
  return count == 0 || write(pipe.get(), &count, sizeof count) > 0;
}

void send_timer_signal(pid_t process, int id, const sigevent& event) {
  siginfo_t info{};
  info.si_signo = event.sigev_signo;
  info.si_code = SI_TIMER;
  info.si_timerid = id;
  info.si_value = event.sigev_value;
  if (event.sigev_notify == SIGEV_THREAD_ID) {
    syscall(SYS_rt_tgsigqueueinfo, process, event._sigev_un._tid, info.si_signo, &info);
  } else if (event.sigev_notify != SIGEV_NONE) {
    syscall(SYS_rt_sigqueueinfo, process, info.si_signo, &info);
  }
}

}  // namespace

bool Timers::enter(Syscall& call, pid_t process, Duration now, Workspace& workspace) {
  const auto number = call.number();
  const Key posix{Kind::posix, process, call.int_argument(0)};
  switch (number) {
    case SYS_alarm:
    case SYS_setitimer:
    case SYS_getitimer:
      set_alarm(call, process, now);
      break;
    case SYS_timer_create:
      return clock_origin(call.int_argument(0)).has_value();
    case SYS_timer_delete:
      timers_.erase(posix);
      break;
    case SYS_timer_settime:
    case SYS_timer_gettime:
      set_or_get(call, posix, number == SYS_timer_settime, now);
      break;
    case SYS_timerfd_create:
      return create_descriptor(call, workspace);
    case SYS_timerfd_settime:
    case SYS_timerfd_gettime:
      set_or_get(call, {Kind::descriptor, 0, call.tracee().inode_of(call.argument(0))},
                 number == SYS_timerfd_settime, now);
      break;
    default:
      break;
  }
  return false;
}

void Timers::leave(const Syscall& entry, const Syscall& exit, pid_t process) {
  if (entry.number() != SYS_timer_create || exit.result() != 0) return;
  const auto id = entry.tracee().read<int>(entry.argument(2));
  Timer timer{*clock_origin(entry.int_argument(0))};
  timer.event.sigev_signo = SIGALRM;
  timer.event.sigev_value.sival_int = id;
  if (entry.argument(1) != 0) timer.event = entry.tracee().read<sigevent>(entry.argument(1));
  timers_[{Kind::posix, process, id}] = timer;
}

bool Timers::create_descriptor(Syscall& call, Workspace& workspace) {
  const auto origin = clock_origin(call.int_argument(0));
  if (!origin) return false;
  const auto name = fmt::format("/timer{}", pipes_++);
  timers_[{Kind::descriptor, 0, make_timer_pipe(folder_ + name)}] = {*origin, {}, folder_ + name};
  const auto path = its_folder_ + name;
  static_assert(int{TFD_NONBLOCK} == O_NONBLOCK && int{TFD_CLOEXEC} == O_CLOEXEC);
  call.set_number(SYS_openat);
  call.set_argument(2, O_RDWR | (call.argument(1) & (O_NONBLOCK | O_CLOEXEC)));
  call.set_argument(1, workspace.place(call.tracee(), {path.c_str(), path.size() + 1}));
  call.set_argument(0, static_cast<Word>(AT_FDCWD));
  return true;
}

// Returns the old setting. A negative value only asks for it.
Timers::Setting Timers::set(Timer& timer, Setting setting, bool absolute, Duration now) {
  const Setting old{timer.due ? std::max<Duration>(1us, *timer.due - now) : 0s, timer.interval};
  if (setting.value < 0s) return old;
  timer.due = absolute ? std::max(now, setting.value - timer.origin) : now + setting.value;
  if (setting.value == 0s || setting.value >= for_ever) timer.due.reset();
  timer.interval = setting.interval;
  timer.order = ++settings_;
  if (!timer.pipe.empty()) set_count(timer.pipe, 0, true);
  return old;
}

void Timers::set_alarm(Syscall& call, pid_t process, Duration now) {
  auto& timer = timers_[{Kind::alarm, process, 0}];
  if (call.number() == SYS_alarm) {
    const auto old =
        set(timer, {std::chrono::seconds(static_cast<unsigned>(call.argument(0))), 0s}, false, now);
    return call.answer(std::chrono::ceil<std::chrono::seconds>(old.value).count());
  }
  if (call.int_argument(0) != ITIMER_REAL) return;
  const bool sets = call.number() == SYS_setitimer;
  Setting setting{sets ? 0s : -1s, 0s};
  if (sets && call.argument(1) != 0) {
    const auto given = call.tracee().read<itimerval>(call.argument(1));
    const auto value = to_duration(given.it_value);
    const auto interval = to_duration(given.it_interval);
    if (!value || !interval) return call.answer(-EINVAL);
    setting = {*value, *interval};
  }
  const auto old = set(timer, setting, false, now);
  if (const auto out = call.argument(sets ? 2 : 1))
    call.tracee().write(out, itimerval{to_timeval(old.interval), to_timeval(old.value)});
  call.answer(0);
}

void Timers::set_or_get(Syscall& call, const Key& key, bool sets, Duration now) {
  const auto timer = timers_.find(key);
  if (timer == timers_.end()) return;
  Setting setting{-1s, 0s};
  if (sets) {
    const auto given = call.tracee().read<itimerspec>(call.argument(2));
    const auto value = to_duration(given.it_value);
    const auto interval = to_duration(given.it_interval);
    if (!value || !interval) return call.answer(-EINVAL);
    setting = {*value, *interval};
  }
  const auto old = set(timer->second, setting, (call.argument(1) & TIMER_ABSTIME) != 0, now);
  if (const auto out = call.argument(sets ? 3 : 1))
    call.tracee().write(out, itimerspec{to_timespec(old.interval), to_timespec(old.value)});
  call.answer(0);
}

void Timers::forget(pid_t process, bool keep_alarm) {
  std::erase_if(timers_, [&](const auto& entry) {
    const auto& [kind, owner, id] = entry.first;
    return owner == process && (kind == Kind::posix || !keep_alarm);
  });
}

bool Timers::has_posix_timer() const {
  return std::ranges::any_of(
      timers_, [](const auto& entry) { return std::get<Kind>(entry.first) == Kind::posix; });
}

bool Timers::is_timerfd(const struct stat& file) const {
  const auto timer = timers_.find({Kind::descriptor, 0, file.st_ino});
  return timer != timers_.end() && status_of_timer_pipe(timer->second.pipe).st_dev == file.st_dev;
}

void Timers::forget_unused() {
  std::erase_if(timers_, [](const auto& entry) {
    const auto& timer = entry.second;
    return !timer.pipe.empty() && !timer.due && !has_a_reader(timer.pipe);
  });
}

void Timers::make_pipes_anew() const {
  for (const auto& [key, timer] : timers_) {
    if (!timer.pipe.empty()) make_timer_pipe(timer.pipe);
  }
}

void Timers::move_to(pid_t process) {
  for (const auto& [key, timer] : std::exchange(timers_, {})) {
    if (timer.pipe.empty()) {
      timers_[{Kind::alarm, process, 0}] = timer;
    } else {
      timers_[{Kind::descriptor, 0, status_of_timer_pipe(timer.pipe).st_ino}] = timer;
    }
  }
}

std::optional<Duration> Timers::next_due() const {
  std::optional<Duration> next;
  for (const auto& [key, timer] : timers_) {
    if (timer.due && (!next || timer.due < next)) next = timer.due;
  }
  return next;
}

void Timers::fire_next(Duration now) {
  const auto next = std::ranges::min_element(timers_, {}, [](const auto& entry) {
    return std::pair(entry.second.due.value_or(Duration::max()), entry.second.order);
  });
  const auto [kind, process, id] = next->first;
  auto& timer = next->second;
  const auto expirations = timer.interval > 0s ? 1 + (now - *timer.due) / timer.interval : 1;
  timer.due =
      timer.interval > 0s ? std::optional(*timer.due + expirations * timer.interval) : std::nullopt;
  if (kind == Kind::alarm) kill(process, SIGALRM);
  if (kind == Kind::posix) send_timer_signal(process, static_cast<int>(id), timer.event);
  if (kind == Kind::descriptor &&
      !set_count(timer.pipe, static_cast<std::uint64_t>(expirations), false))
    timers_.erase(next);
}

}  // namespace misfire::tracer
