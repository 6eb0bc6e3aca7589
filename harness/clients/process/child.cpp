#include "harness/clients/process/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <limits>
#include <tuple>

#include "harness/base/strings.hpp"
#include "harness/clients/files/backstop.hpp"
#include "harness/clients/system/proc_files.hpp"

namespace misfire {
namespace {

struct Message {
  enum Kind { started, ended, tree_ended, cannot_fork, cannot_enter, cannot_filter, cannot_run };
  Kind kind = started;
  int value = 0;
};

struct Prepared {
  const Launch& launch;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::array<int, 3> standard_streams;
  int lifeline;  // To misfire.
  int gate;      // A byte on it lets the client start.
};

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i)
    pointers[i] = const_cast<char*>(strings[i].c_str());
  return pointers;
}

// ---- After the fork. misfire has threads, so nothing here may allocate or lock.

void tell(const Prepared& prepared, Message::Kind kind, int value) {
  const Message message{kind, value};
  send(prepared.lifeline, &message, sizeof message, MSG_NOSIGNAL);
}

[[noreturn]] void give_up(const Prepared& prepared, Message::Kind kind) {
  tell(prepared, kind, errno);
  _exit(127);
}

void confine(const Prepared& prepared) {
  const auto& launch = prepared.launch;
  // The kernel would write a crash's core file past the private view.
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  if (launch.backstop < 0 && launch.filter.empty()) return;
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (launch.backstop >= 0 && !files::obey_backstop(launch.backstop))
    give_up(prepared, Message::cannot_run);
  if (launch.filter.empty()) return;
  // The first exec may already have to be pointed at a private file.
  std::ignore =
      mmap(reinterpret_cast<void*>(workspace_address), workspace_size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  const sock_fprog program{static_cast<unsigned short>(launch.filter.size()),
                           const_cast<sock_filter*>(launch.filter.data())};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    give_up(prepared, Message::cannot_filter);
}

[[noreturn]] void become_client(const Prepared& prepared) {
  setpgid(0, 0);
  char go = 0;
  if (read(prepared.gate, &go, 1) != 1) _exit(127);
  // By way of copies, because any of them may have one of these numbers already.
  auto streams = prepared.standard_streams;
  for (auto& stream : streams) {
    const int copy = fcntl(stream, F_DUPFD_CLOEXEC, 3);
    close(std::exchange(stream, copy));
  }
  for (int number = 0; number < 3; ++number) {
    if (dup2(streams[number], number) < 0) give_up(prepared, Message::cannot_run);
  }
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const auto& launch = prepared.launch;
  if (chdir(launch.directory.c_str()) != 0) give_up(prepared, Message::cannot_enter);
  confine(prepared);
  execvpe(prepared.argv[0], prepared.argv.data(), prepared.environment.data());
  give_up(prepared, Message::cannot_run);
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

void close_between(int first, int last) {
  if (first > last || syscall(SYS_close_range, first, last, 0) == 0) return;
  // Before Linux 5.9.
  for (int number = first; number <= std::min(last, 65535); ++number) close(number);
}

// Opens nothing, so it cannot fail for want of descriptors. It frees those that are needed later.
void close_unrelated_descriptors(const Prepared& prepared) {
  const auto& [input, output, errors] = prepared.standard_streams;
  std::array needed{
      input, output, errors, prepared.lifeline, prepared.gate, prepared.launch.backstop};
  std::ranges::sort(needed);
  int first = 0;
  for (const int number : needed) {
    close_between(first, number - 1);
    first = number + 1;
  }
  close_between(first, std::numeric_limits<int>::max());
}

void reap_until_misfire_is_done(const Prepared& prepared, pid_t client, int deaths) {
  std::array<pollfd, 2> waits{{{prepared.lifeline, POLLIN, 0}, {deaths, POLLIN, 0}}};
  while (poll(waits.data(), waits.size(), -1) < 0 ? errno == EINTR : waits[0].revents == 0) {
    signalfd_siginfo ignored{};
    while (read(deaths, &ignored, sizeof ignored) > 0) continue;
    int status = 0;
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (reaped == client) tell(prepared, Message::ended, status);
    }
    if (reaped < 0) tell(prepared, Message::tree_ended, 0);
  }
}

[[noreturn]] void become_keeper(const Prepared& prepared) {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  close_unrelated_descriptors(prepared);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "misfire-keeper");
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  const int deaths = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
  const pid_t client = deaths < 0 ? -1 : _Fork();
  if (client < 0) give_up(prepared, Message::cannot_fork);
  if (client == 0) become_client(prepared);
  tell(prepared, Message::started, client);
  reap_until_misfire_is_done(prepared, client, deaths);

  kill_tree(client);
  char farewell = 0;
  if (recv(prepared.lifeline, &farewell, 1, MSG_DONTWAIT) == 1) _exit(0);
  execl("/bin/rm", "rm", "-rf", "--", prepared.launch.scratch.c_str(), nullptr);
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

CannotTrace::CannotTrace(std::string_view call, int error)
    : InputError(fmt::format(
          "this machine does not let misfire trace a program ({}: {}). So it cannot simulate time, "
          "or keep the client's files private. Pass --clock real, and --allow-write for each "
          "folder that the client may really change",
          call, std::generic_category().message(error))) {}

Child::Child(const Launch& launch)
    : role_(launch.is_a_service ? "service" : "client"),
      program_(launch.argv.at(0)),
      directory_(launch.directory) {
  const Descriptor nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null"));
  Descriptor their_out;
  Descriptor their_err;
  Descriptor their_lifeline;
  Descriptor their_gate;
  std::tie(out_, their_out) = make_pipe();
  std::tie(err_, their_err) = make_pipe();
  if (launch.is_a_service) {
    out_.reset();
    their_out = Descriptor(checked(fcntl(their_err.get(), F_DUPFD_CLOEXEC, 3), "dup"));
  }
  std::tie(lifeline_, their_lifeline) = make_socket_pair();
  std::tie(gate_, their_gate) = make_socket_pair();
  const Prepared prepared{launch,
                          pointers_to(launch.argv),
                          pointers_to(launch.environment),
                          {nothing.get(), their_out.get(), their_err.get()},
                          their_lifeline.get(),
                          their_gate.get()};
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

void Child::stand_for_copy(std::string output, std::string error_output) {
  is_copy_ = true;
  while (pump()) continue;
  output_ = std::move(output);
  error_output_ = std::move(error_output);
  note_end_of_copy(std::nullopt, false);
}

void Child::note_end_of_copy(std::optional<int> status, bool tree_ended) {
  status_ = status;
  tree_ended_ = tree_ended;
}

bool Child::prints_to(ino_t inode) const {
  return std::ranges::any_of(std::array{out_.get(), err_.get()}, [&](int pipe) {
    struct stat status {};
    return fstat(pipe, &status) == 0 && status.st_ino == inode;
  });
}

void Child::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const int descriptor :
       {is_copy_ || tree_ended_ ? -1 : lifeline_.get(), out_.get(), err_.get()})
    descriptors.push_back({descriptor, POLLIN, 0});
}

bool Child::tree_is_awake() const {
  for (std::vector<std::string> processes{std::to_string(keeper_)}; !processes.empty();) {
    const auto threads = fmt::format("/proc/{}/task", processes.back());
    processes.pop_back();
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(threads, gone), end; thread != end;
         thread.increment(gone)) {
      const auto status = read_proc(thread->path() / "status");
      if (proc_field(status, "State").find_first_of("RD") == 0) return true;
      const auto children = read_proc(thread->path() / "children");
      for (const auto child : split(children, ' ')) processes.emplace_back(child);
    }
  }
  return false;
}

bool Child::read_message(int flags) {
  Message message;
  const auto count = recv(lifeline_.get(), &message, sizeof message, flags);
  if (count < 0) return false;
  // The keeper was killed, and so the client is out of sight.
  if (count == 0) message = {status_ ? Message::tree_ended : Message::ended, SIGKILL};
  const auto reason = std::generic_category().message(message.value);
  switch (message.kind) {
    case Message::started:
      pid_ = message.value;
      return true;
    case Message::ended:
      status_ = message.value;
      return true;
    case Message::tree_ended:
      tree_ended_ = true;
      return true;
    case Message::cannot_enter:
      throw InputError(fmt::format("cannot run the {} in {}: {}", role_, directory_, reason));
    case Message::cannot_filter:
      throw CannotTrace("seccomp", message.value);
    case Message::cannot_fork:
    case Message::cannot_run:
      break;
  }
  throw InputError(fmt::format("cannot run the {} \"{}\": {}", role_, program_, reason));
}

bool Child::pump() {
  constexpr std::size_t error_output_kept = 16384;
  // In this order, so that all output is in by the time that the end is known.
  bool told = false;
  while (!is_copy_ && !tree_ended_ && read_message(MSG_DONTWAIT)) told = true;
  const bool printed = drain(out_, output_);
  const bool wrote_errors = drain(err_, error_output_);
  error_output_.erase(0, error_output_.size() - std::min(error_output_.size(), error_output_kept));
  return told || printed || wrote_errors;
}

}  // namespace misfire
