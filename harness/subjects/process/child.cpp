#include "harness/subjects/process/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <charconv>
#include <csignal>

#include "harness/base/input_error.hpp"

namespace misfire {
namespace {

struct Message {
  enum Kind { started, ended, cannot_fork, cannot_enter, cannot_filter, cannot_run };
  Kind kind = started;
  int value = 0;
};

// Where the keeper and the client keep their descriptors, after 0, 1 and 2.
constexpr int lifeline = 3;
constexpr int gate = 4;

struct Prepared {
  const Launch& launch;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::array<int, 5> descriptors;
};

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i)
    pointers[i] = const_cast<char*>(strings[i].c_str());
  return pointers;
}

// ---- After the fork. misfire has threads, so nothing here may allocate or lock.

void tell(Message::Kind kind, int value) {
  const Message message{kind, value};
  send(lifeline, &message, sizeof message, MSG_NOSIGNAL);
}

[[noreturn]] void give_up(Message::Kind kind) {
  tell(kind, errno);
  _exit(127);
}

[[noreturn]] void become_client(const Prepared& prepared) {
  setpgid(0, 0);
  char go = 0;
  if (read(gate, &go, 1) != 1) _exit(127);
  close(gate);
  fcntl(lifeline, F_SETFD, FD_CLOEXEC);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const auto& launch = prepared.launch;
  if (chdir(launch.directory.c_str()) != 0) give_up(Message::cannot_enter);
  const sock_fprog program{static_cast<unsigned short>(launch.filter.size()),
                           const_cast<sock_filter*>(launch.filter.data())};
  if (program.len > 0 && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
                          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)) {
    give_up(Message::cannot_filter);
  }
  execvpe(prepared.argv[0], prepared.argv.data(), prepared.environment.data());
  give_up(Message::cannot_run);
}

void kill_own_children() {
  std::array<char, 4096> list{};
  const int file = open("/proc/thread-self/children", O_RDONLY);
  const char* end = list.data() + std::max<ssize_t>(0, read(file, list.data(), list.size()));
  close(file);
  for (const char* next = list.data(); next < end; ++next) {
    pid_t child = 0;
    next = std::from_chars(next, end, child).ptr;
    // A number with no space after it may be cut short, and so be a stranger's.
    if (child > 0 && next < end) kill(child, SIGKILL);
  }
}

// Each round's deaths hand their children to the keeper for the next.
void kill_tree(pid_t client) {
  kill(-client, SIGKILL);
  for (int round = 0; round < 20'000; ++round) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) continue;
    if (reaped < 0) return;
    kill_own_children();
    usleep(200);
  }
}

void arrange_descriptors(std::array<int, 5> descriptors) {
  constexpr int count = descriptors.size();
  for (auto& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD, count);
  for (int i = 0; i < count; ++i) dup2(descriptors[i], i);
  if (syscall(SYS_close_range, count, ~0U, 0) == 0) return;
  // Before Linux 5.9.
  for (int other = count; other < 65536; ++other) close(other);
}

[[noreturn]] void become_keeper(const Prepared& prepared) {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  arrange_descriptors(prepared.descriptors);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "misfire-keeper");
  const pid_t client = _Fork();
  if (client < 0) give_up(Message::cannot_fork);
  if (client == 0) become_client(prepared);
  tell(Message::started, client);

  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  std::array<pollfd, 2> waits{
      {{lifeline, POLLIN, 0}, {signalfd(-1, &signals, SFD_NONBLOCK), POLLIN, 0}}};
  while (poll(waits.data(), waits.size(), -1) < 0 || waits[0].revents == 0) {
    signalfd_siginfo ignored{};
    while (read(waits[1].fd, &ignored, sizeof ignored) > 0) continue;
    int status = 0;
    for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (reaped == client) tell(Message::ended, status);
    }
  }
  kill_tree(client);
  char farewell = 0;
  if (read(lifeline, &farewell, 1) != 1) {
    execl("/bin/rm", "rm", "-rf", "--", prepared.launch.scratch.c_str(), nullptr);
  }
  _exit(0);
}

// ---- In misfire.

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool drain(const Descriptor& pipe, std::string& into) {
  std::array<char, 65536> block;  // NOLINT: filled by the read
  const auto before = into.size();
  // A bounded number of reads, so that a flood cannot keep misfire here.
  for (int reads = 0; reads < 32; ++reads) {
    const auto count = read(pipe.get(), block.data(), block.size());
    if (count <= 0) break;
    into.append(block.data(), static_cast<std::size_t>(count));
  }
  return into.size() > before;
}

}  // namespace

Child::Child(const Launch& launch) : program_(launch.argv.at(0)), directory_(launch.directory) {
  const Descriptor nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null"));
  Descriptor their_out;
  Descriptor their_err;
  Descriptor their_lifeline;
  Descriptor their_gate;
  std::tie(out_, their_out) = make_pipe();
  std::tie(err_, their_err) = make_pipe();
  std::tie(lifeline_, their_lifeline) = make_socket_pair();
  std::tie(gate_, their_gate) = make_socket_pair();
  const Prepared prepared{
      launch,
      pointers_to(launch.argv),
      pointers_to(launch.environment),
      {nothing.get(), their_out.get(), their_err.get(), their_lifeline.get(), their_gate.get()}};
  keeper_ = checked(fork(), "fork");
  if (keeper_ == 0) become_keeper(prepared);
  their_lifeline.reset();
  while (pid_ < 0 && !status_) read_message(0);
}

Child::~Child() {
  send(lifeline_.get(), "", 1, MSG_NOSIGNAL);
  while (waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Child::release() {
  checked(send(gate_.get(), "", 1, MSG_NOSIGNAL), "starting the client");
}

void Child::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const auto* descriptor : {&lifeline_, &out_, &err_})
    descriptors.push_back({descriptor->get(), POLLIN, 0});
}

bool Child::read_message(int flags) {
  Message message;
  const auto count = recv(lifeline_.get(), &message, sizeof message, flags);
  if (count < 0) return false;
  // The keeper was killed, and so the client is out of sight.
  if (count == 0) message = {Message::ended, SIGKILL};
  const auto reason = std::generic_category().message(message.value);
  switch (message.kind) {
    case Message::started:
      pid_ = message.value;
      return true;
    case Message::ended:
      status_ = message.value;
      return true;
    case Message::cannot_enter:
      throw InputError(fmt::format("cannot run the client in {}: {}", directory_, reason));
    case Message::cannot_filter:
      throw InputError(fmt::format(
          "simulated time is unavailable here (seccomp: {}); use --clock real", reason));
    case Message::cannot_fork:
    case Message::cannot_run:
      break;
  }
  throw InputError(fmt::format("cannot run the client \"{}\": {}", program_, reason));
}

bool Child::pump() {
  constexpr std::size_t error_output_kept = 16384;
  // In this order, so that all output is in by the time that the end is known.
  const bool told = !status_ && read_message(MSG_DONTWAIT);
  const bool printed = drain(out_, output_);
  const bool complained = drain(err_, error_output_);
  error_output_.erase(0, error_output_.size() - std::min(error_output_.size(), error_output_kept));
  return told || printed || complained;
}

}  // namespace misfire
