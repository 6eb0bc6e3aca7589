// Waits for 100 s in each way that the kernel offers, and checks the result and the clock.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>

namespace {

constexpr timespec span{100, 0};
constexpr int span_ms = 100'000;

timespec read_clock(clockid_t clock, time_t plus = 0) {
  timespec now{};
  clock_gettime(clock, &now);
  now.tv_sec += plus;
  return now;
}

void check(const char* name, const std::function<bool()>& wait) {
  const auto before = read_clock(CLOCK_MONOTONIC);
  const bool right = wait();
  const auto after = read_clock(CLOCK_MONOTONIC);
  const auto micros =
      (after.tv_sec - before.tv_sec) * 1'000'000 + (after.tv_nsec - before.tv_nsec) / 1000;
  if (right && std::labs(micros - 100'000'000) < 1000) return;
  std::fprintf(stderr, "%s: result %s after %ld us\n", name, right ? "right" : "wrong", micros);
  std::exit(1);
}

void check_sleeps() {
  check("nanosleep", [] { return syscall(SYS_nanosleep, &span, nullptr) == 0; });
  check("absolute sleep", [] {
    const auto until = read_clock(CLOCK_REALTIME, 100);
    return clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, nullptr) == 0 &&
           time(nullptr) == until.tv_sec;
  });
  check("poll", [] { return poll(nullptr, 0, span_ms) == 0; });
  check("ppoll", [] { return ppoll(nullptr, 0, &span, nullptr) == 0; });
  check("select", [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) return false;
    fd_set set{};
    FD_SET(ends[0], &set);
    timeval left{100, 0};
    return select(ends[0] + 1, &set, nullptr, nullptr, &left) == 0 && !FD_ISSET(ends[0], &set) &&
           left.tv_sec == 0;
  });
  check("epoll", [] {
    epoll_event event{};
    return epoll_wait(epoll_create1(0), &event, 1, span_ms) == 0;
  });
  check("semaphore", [] {
    sem_t never;
    sem_init(&never, 0, 0);
    const auto until = read_clock(CLOCK_REALTIME, 100);
    return sem_timedwait(&never, &until) == -1 && errno == ETIMEDOUT;
  });
  check("sigtimedwait", [] {
    sigset_t none;
    sigemptyset(&none);
    return sigtimedwait(&none, nullptr, &span) == -1 && errno == EAGAIN;
  });
}

// One on which both sending and receiving block.
int stuck_socket(int timeout_option) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  while (send(ends[0], "x", 1, MSG_DONTWAIT) > 0) continue;
  const timeval limit{100, 0};
  setsockopt(ends[0], SOL_SOCKET, timeout_option, &limit, sizeof limit);
  return ends[0];
}

void check_socket_timeouts() {
  char byte = 0;
  iovec piece{&byte, 1};
  mmsghdr message{};
  message.msg_hdr.msg_iov = &piece;
  message.msg_hdr.msg_iovlen = 1;
  const auto timed_out = [](long result) { return result == -1 && errno == EAGAIN; };
  for (const int option : {SO_SNDTIMEO_OLD, SO_SNDTIMEO_NEW}) {
    check("send", [&] { return timed_out(send(stuck_socket(option), &byte, 1, 0)); });
    check("sendmmsg", [&] { return timed_out(sendmmsg(stuck_socket(option), &message, 1, 0)); });
  }
  for (const int option : {SO_RCVTIMEO_OLD, SO_RCVTIMEO_NEW}) {
    check("recv", [&] { return timed_out(recv(stuck_socket(option), &byte, 1, 0)); });
    check("recvmmsg",
          [&] { return timed_out(recvmmsg(stuck_socket(option), &message, 1, 0, nullptr)); });
  }
}

void check_other_clocks() {
  check("times", [] {
    const auto before = times(nullptr);
    return sleep(100) == 0 && times(nullptr) - before == 100 * sysconf(_SC_CLK_TCK);
  });
  check("sysinfo", [] {
    struct sysinfo system {};
    return sleep(100) == 0 && sysinfo(&system) == 0 &&
           system.uptime == read_clock(CLOCK_BOOTTIME).tv_sec;
  });
  check("adjtimex", [] {
    timex by_libc{};
    timex direct{};
    return sleep(100) == 0 && adjtimex(&by_libc) >= 0 && syscall(SYS_adjtimex, &direct) >= 0 &&
           by_libc.time.tv_sec == time(nullptr) && direct.time.tv_sec == time(nullptr);
  });
}

void check_signals() {
  check("a wait that an ignored signal interrupts", [] {
    if (fork() == 0) _exit(static_cast<int>(sleep(40)));
    epoll_event event{};
    return epoll_wait(epoll_create1(0), &event, 1, span_ms) == 0 && wait(nullptr) > 0;
  });
  signal(SIGALRM, [](int) {});
  check("alarm", [] {
    alarm(500);
    timespec left{250, 0};
    return alarm(100) == 500 && nanosleep(&left, &left) == -1 && errno == EINTR &&
           left.tv_sec == 149;
  });
  check("interval timer", [] {
    const itimerval every{{25, 0}, {25, 0}};
    setitimer(ITIMER_REAL, &every, nullptr);
    for (int tick = 0; tick < 4; ++tick) pause();
    return alarm(0) == 25;
  });
}

void check_timers() {
  check("POSIX timer", [] {
    sem_t fired;
    sem_init(&fired, 0, 0);
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD;
    event.sigev_value.sival_ptr = &fired;
    event.sigev_notify_function = [](sigval value) {
      sem_post(static_cast<sem_t*>(value.sival_ptr));
    };
    timer_t timer{};
    const itimerspec once{{}, span};
    return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
           timer_settime(timer, 0, &once, nullptr) == 0 && sem_wait(&fired) == 0;
  });
  check("timerfd", [] {
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const itimerspec every{{20, 0}, read_clock(CLOCK_MONOTONIC, 20)};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &every, nullptr);
    sleep(90);
    std::uint64_t missed = 0;
    std::uint64_t next = 0;
    return read(timer, &missed, 8) == 8 && missed == 4 && read(timer, &next, 8) == 8 && next == 1 &&
           close(timer) == 0;
  });
}

}  // namespace

int main() {
  check_sleeps();
  check_socket_timeouts();
  check_other_clocks();
  check_signals();
  check_timers();
  const auto until = time(nullptr) + 2;
  while (time(nullptr) < until) continue;
  std::puts("all on time");
}
