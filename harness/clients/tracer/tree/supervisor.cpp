#include "harness/clients/tracer/tree/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/clients/tracer/network/sockets.hpp"
#include "harness/clients/tracer/thread/vdso.hpp"

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

// Some programs test "now is past the deadline", and would spin for ever on a clock that stood
// exactly on it.
constexpr Duration overshoot = 1us;

// Other threads trace other clients.
constexpr int own_tracees = __WALL | __WNOTHREAD;

std::string program_name(const Tracee& tracee) {
  const auto command_line = read_proc(tracee.proc("cmdline"));
  const std::string_view path = command_line.c_str();
  return printable(path.substr(path.rfind('/') + 1), 40);
}

[[noreturn]] void unavailable(std::string_view what, int error) {
  throw CannotTrace(what, error);
}

// Some containers allow ptrace, but not all that goes with it.
void check_access_to(const Tracee& client) {
  // It is still a copy of misfire, so it has this variable too.
  static char byte = 0;
  char copy = 0;
  const iovec local{&copy, 1};
  const iovec remote{&byte, 1};
  if (process_vm_readv(client.id(), &local, 1, &remote, 1, 0) < 0)
    unavailable("process_vm_readv", errno);
  if (process_vm_writev(client.id(), &local, 1, &remote, 1, 0) < 0)
    unavailable("process_vm_writev", errno);
  if (!opened(open(client.proc("syscall").c_str(), O_RDONLY | O_CLOEXEC), "reading /proc"))
    unavailable("/proc/PID/syscall", errno);
}

}  // namespace

Supervisor::Supervisor(const RunContext& context, Guard* guard, const std::string& folder,
                       TreeWatcher* watcher)
    : world_(context.world),
      turn_(context.turn),
      guard_(guard),
      watcher_(watcher),
      timers_(folder),
      files_{context.view, watcher == nullptr ? files::Party::client : files::Party::service,
             workspace_, pid_map_, watcher} {
  // Only a hint that saves polling. It works if the program keeps SIGCHLD blocked.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  stops_ = Descriptor(checked(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd"));
}

void Supervisor::trace(pid_t client, std::string_view name) {
  // First, because a client that is traced cannot be reaped without this object's destructor.
  check_access_to(Tracee(client));
  if (!seize(Tracee(client))) unavailable("ptrace", errno);
  adopt(client, name);
}

void Supervisor::adopt(pid_t client, std::string_view name) {
  client_ = client;
  auto& first = threads_.try_emplace(client, client).first->second;
  first.process = client;
  first.random.emplace(world_.seed(), name);
}

Supervisor::~Supervisor() {
  if (follower_ != nullptr) threads_.merge(follower_->threads_);
  for (const auto& [id, thread] : threads_) kill(id, SIGKILL);
  // A thread that was being born shows itself now. The keeper cannot reap any until this has.
  while (!threads_.empty()) {
    int status = 0;
    const auto id = waitpid(-1, &status, own_tracees);
    if (id < 0 && errno != EINTR) break;
    if (id > 0 && WIFSTOPPED(status)) {
      threads_.try_emplace(id, id);
      kill(id, SIGKILL);
    } else {
      threads_.erase(id);
    }
    // One that died before its parent's report was read has no wait left to give.
    std::erase_if(threads_, [](const auto& entry) { return kill(entry.first, 0) != 0; });
  }
}

bool Supervisor::handle_stops() {
  // The kernel keeps only one SIGCHLD at a time.
  signalfd_siginfo hint{};
  std::ignore = read(stops_.get(), &hint, sizeof hint);
  // Bounded, so that a client that makes calls without end cannot keep misfire here.
  constexpr int most_at_once = 256;
  int handled = 0;
  int status = 0;
  for (pid_t id = 0;
       handled < most_at_once && (id = waitpid(-1, &status, WNOHANG | own_tracees)) > 0;
       ++handled) {
    owner_of(id).handle(id, status);
  }
  return handled > 0;
}

bool Supervisor::idle() {
  if (!all_fell_asleep() || (follower_ != nullptr && !follower_->all_fell_asleep())) return false;
  if (files_.has_made_a_terminal || (follower_ != nullptr && follower_->files_.has_made_a_terminal))
    (terminal_barrier_ ? *terminal_barrier_ : terminal_barrier_.emplace()).wait();
  if (!all_stayed_asleep() || (follower_ != nullptr && !follower_->all_stayed_asleep()))
    return false;
  note_idleness();
  if (follower_ != nullptr) follower_->note_idleness();
  return true;
}

bool Supervisor::all_fell_asleep() {
  adopt_orphans();
  const auto asleep = [&](auto& entry) {
    last_busy_ = entry.first;
    return entry.second.sleeper.asleep(entry.second.job_stopped || entry.second.kept_at_entry);
  };
  // The thread that was busy last time most likely still is.
  if (const auto suspect = threads_.find(last_busy_);
      suspect != threads_.end() && !asleep(*suspect))
    return false;
  if (!std::ranges::all_of(threads_, asleep)) return false;
  last_busy_ = 0;
  return true;
}

bool Supervisor::all_stayed_asleep() {
  const auto still_asleep = [](auto& entry) {
    return entry.second.sleeper.still_asleep(entry.second.job_stopped ||
                                             entry.second.kept_at_entry);
  };
  return std::ranges::all_of(threads_, still_asleep) && !process_is_exiting();
}

void Supervisor::note_idleness() {
  spin_step_ = {};
  clock_calls_ = 0;
  time_socket_calls();
}

// A main thread may end before the others. But if none of them is known, it is held up by one that
// was killed at birth, and its parent is about to wake.
bool Supervisor::process_is_exiting() const {
  return std::ranges::any_of(threads_, [&](const auto& zombie) {
    return zombie.second.sleeper.ended() && std::ranges::none_of(threads_, [&](const auto& other) {
             return other.second.process == zombie.second.process && !other.second.sleeper.ended();
           });
  });
}

bool Supervisor::signal_child_at(int socket, int signal) const {
  std::set<pid_t> children;
  for (const auto& [id, thread] : threads_) {
    if (thread.process != client_) children.insert(thread.process);
  }
  const auto child = peer_among(children, socket);
  // A thread that has not been started yet has no process.
  return child > 0 && kill(*child, signal) == 0;
}

Duration Supervisor::cpu_time() const {
  std::int64_t ticks = 0;
  for (const auto& [id, thread] : threads_) {
    if (id != thread.process) continue;
    // After the name in brackets, the 12th to 15th fields are utime, stime, cutime and cstime.
    const auto line = read_proc(thread.tracee.proc("stat"));
    const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
    for (std::size_t i = 12; i < std::min<std::size_t>(16, fields.size()); ++i)
      ticks += parse_integer(fields[i]).value_or(0);
  }
  return ticks * Duration(1s) / sysconf(_SC_CLK_TCK) +
         (follower_ == nullptr ? 0s : follower_->cpu_time());
}

void Supervisor::time_socket_calls() {
  for (auto& [id, thread] : threads_) {
    const auto switches = thread.sleeper.switches();
    if (thread.wait || std::exchange(thread.switches_at_deadline, switches) == switches) continue;
    const auto limit = socket_timeouts_.limit_on(thread.tracee, thread.sleeper.call());
    set_deadline(thread, limit ? std::optional(world_.now() + *limit) : std::nullopt);
  }
}

void Supervisor::set_deadline(Thread& thread, std::optional<Duration> deadline) {
  thread.deadline = deadline < for_ever ? deadline : std::nullopt;
  thread.order = ++deadlines_set_;
}

void Supervisor::publish_time() {
  if (follower_ != nullptr) follower_->publish_time();
  if (std::exchange(published_, world_.now()) == world_.now()) return;
  files_.view.advance_to(run_epoch + published_);
  std::set<pid_t> written;
  for (const auto& [id, thread] : threads_) {
    if (written.contains(thread.process)) continue;
    try {
      thread.tracee.write(clock_page_address, ClockPage{published_.count()});
      written.insert(thread.process);
    } catch (const BadAddress&) {
      continue;  // It has ended, or is in the middle of an exec and will get a new page.
    }
  }
}

const Supervisor::Thread* Supervisor::first_to_wake() const {
  const Thread* first = nullptr;
  for (const auto& [id, thread] : threads_) {
    if (!thread.deadline) continue;
    if (first == nullptr ||
        std::tie(thread.deadline, thread.order) < std::tie(first->deadline, first->order))
      first = &thread;
  }
  return first;
}

std::optional<Duration> Supervisor::next_deadline() const {
  auto next = timers_.next_due();
  if (const auto* thread = first_to_wake(); thread != nullptr && (!next || thread->deadline < next))
    next = thread->deadline;
  return next ? std::optional(*next + overshoot) : std::nullopt;
}

void Supervisor::fire_next() {
  const auto* first = first_to_wake();
  const auto timer = timers_.next_due();
  if (first == nullptr || (timer && timer <= first->deadline))
    return timers_.fire_next(world_.now());
  auto& thread = threads_.at(first->tracee.id());
  thread.deadline.reset();
  thread.timed_out = true;
  ptrace(PTRACE_INTERRUPT, thread.tracee.id(), nullptr, nullptr);
}

std::string Supervisor::describe_waits() const {
  std::set<std::string> waits;
  for (const auto& [id, thread] : threads_) {
    const auto program = program_name(thread.tracee);
    const auto number = thread.sleeper.call().number;
    const auto call = thread.job_stopped ? "a stop signal" : ordinary_wait_name(number);
    if (!call) throw Unmodelled(fmt::format("a wait by {} in system call {}", program, number));
    if (id == thread.process) waits.insert(fmt::format("{} in {}", program, *call));
  }
  return fmt::format("{}", fmt::join(waits, ", "));
}

}  // namespace misfire::tracer
