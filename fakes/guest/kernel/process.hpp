// A process in a guest, and its system calls: all that the shell and the utilities can do.
//
// A process runs until it awaits something that is not ready. One that is killed is never resumed:
// its frames are destroyed, so destructors must not make system calls other than `set_descriptor`.
// Calls that end the process throw `ProcessEnded`, which only the kernel may catch.
#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fakes/guest/kernel/file_system.hpp"
#include "fakes/guest/kernel/limits.hpp"
#include "fakes/guest/kernel/task.hpp"
#include "harness/provider/memory.hpp"

namespace misfire::guest {

class Process;
struct ProcessState;

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string, std::less<>>;
using Descriptors = std::map<int, File>;
// A program returns its exit code. The kernel keeps the function and its captures while it runs.
using Program = std::function<Task<int>(Process&)>;
// On the clock of `Process::now`. Without one, a wait may last for ever.
using Deadline = std::optional<Time>;

// About how much memory they take.
std::size_t size_of(const Words& words);
std::size_t size_of(const Environment& environment);

struct ProcessEnded {
  int code = 0;
};

struct Exit {
  int pid = 0;
  int code = 0;    // 128 plus the signal, if one ended it.
  int signal = 0;  // Zero if none did.
};

struct Pipe {
  File reader;
  File writer;
};

enum class OnSignal { take_default, ignore, handle };
enum class Lock { none, shared, exclusive };

struct ProcessRow {
  int pid = 0;
  int parent = 0;
  int group = 0;
  int session = 0;
  User user{};
  Words arguments{};
  Time started{};
  bool has_terminal = false;
};

class Process {
 public:
  explicit Process(ProcessState& state) : state_(state) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // ---- What it is

  const Words& arguments() const;  // With the program's name first.
  Environment& environment();
  int pid() const;
  int parent_pid() const;
  const User& user() const;
  void set_user(User user);  // Always allowed: every user may use sudo.
  const std::string& folder() const;
  Errno change_folder(std::string_view path);  // See `Files::enter`.
  unsigned umask() const;
  void set_umask(unsigned mask);
  const std::string& host_name() const;

  // ---- Files

  Files files();
  // As `Files::open`, with /dev/stdin, stdout, stderr, tty, fd/N and /proc/self/fd/N too.
  Result<File> open(std::string_view path, OpenMode mode, unsigned permissions = 0666);
  File descriptor(int number) const;  // Null if that descriptor is closed.
  // This is dup2, and with null it is close. Children inherit only what is in this table.
  void set_descriptor(int number, File file);
  const Descriptors& descriptors() const;
  Pipe pipe();  // A pipe holds 64 KiB.
  // A file with no name, open for reading, as for a here-document.
  File file_holding(std::string bytes);
  bool is_terminal(const File& file) const;
  bool has_lost_reader(const File& file) const;  // Only a pipe can.
  Result<FileStatus> status(const File& file) const;
  Errno seek(const File& file, std::size_t position);  // ESPIPE unless it is a regular file.

  // Waits for at least one byte; empty at the end. Fails with EBADF (also for null), EISDIR,
  // ETIMEDOUT, or EINTR if a handled signal is pending.
  Task<Result<std::string>> read(File file, std::size_t most = 65536, Deadline deadline = {});
  // Up to and with the delimiter, which only the last line can lack. Takes no byte beyond it.
  Task<Result<std::string>> read_line(File file, char delimiter = '\n', Deadline deadline = {});
  Task<Result<std::string>> read_all(File file);
  // Writes all of it; `bytes` must last until then. With no reader left it raises SIGPIPE, and
  // gives EPIPE if the process lives.
  Task<Errno> write(File file, std::string_view bytes);
  Task<Errno> print(std::string_view bytes) { return write(descriptor(1), bytes); }
  Task<Errno> print_error(std::string_view bytes) { return write(descriptor(2), bytes); }

  // As flock(2). Fails with EWOULDBLOCK at the deadline, so `now()` means not to wait.
  Task<Errno> lock(File file, Lock kind, Deadline deadline = {});
  // Until any file of the guest changes, or any process ends. Fails with ETIMEDOUT or EINTR.
  Task<Errno> wait_for_change(Deadline deadline = {});

  // ---- Other processes
  //
  // A child starts with its parent's user, folder, umask, environment, descriptors, group and
  // ignored signals. It first runs when its parent next waits, so the parent can change these
  // first.

  // Runs `program` in a child with the same arguments: a subshell. The reference is good until the
  // child has been waited for.
  Process& fork(Program program);
  // Becomes that command: a rule's program, a utility, a script, or else an opaque program. Handled
  // signals go back to their default. Returns only if it cannot: ENOENT, EACCES or EISDIR.
  Task<Errno> exec(Words arguments);
  // Whether a scenario's rule answers this command. A rule comes before a shell's built-in too.
  bool has_rule(const Words& arguments) const;
  // The path that `command -v` and `which` print. The image is unknown, so every name is found
  // unless a rule says that it is missing.
  std::optional<std::string> find_command(std::string_view name);

  // For that child, or with -1 for any. Fails with ECHILD, ETIMEDOUT or EINTR.
  Task<Result<Exit>> wait(int pid, Deadline deadline = {});
  [[noreturn]] void exit(int code);
  std::vector<ProcessRow> process_table() const;  // The living, in order of pid.

  int group() const;
  void set_group(int group);  // Pass the process's own pid to lead a new group.
  void start_session();       // As setsid(2): a new group too, and no controlling terminal.
  // The group that ^C reaches, if the process has a terminal.
  void set_foreground(int group);

  // ---- Signals, by their numbers in <csignal>

  // As kill(2): 0 is its own group, -1 all others, and -N group N. Signal 0 only checks.
  // Fails with ESRCH or EPERM. It does not return if it ends this process.
  Errno kill(int pid, int signal);
  OnSignal on_signal(int signal) const;
  void set_on_signal(int signal, OnSignal action);
  // The oldest handled signal that is pending. Until all are taken, calls that would wait for
  // input, a child, a lock or time fail with EINTR.
  std::optional<int> take_signal();

  // ---- Time, chance and limits

  Time now() const;
  // With no length, for ever. Fails with EINTR.
  Task<Errno> sleep(std::optional<Duration> length);
  std::uint64_t random();  // From the run's seed.
  // Marks a name or a time as made up, such as what mktemp and date print, and returns it.
  std::string issue(std::string text);

  // Makes the run inconclusive and ends the process. `what` is a noun phrase: "sed's command y".
  [[noreturn]] void not_modelled(std::string_view what);
  // Like `not_modelled`, for a limit, and ends the whole command line: "calls nested 200 deep".
  [[noreturn]] void over_limit(std::string_view what);
  // Counts work against `step_limit`. Call it for each command and each turn of a loop that could
  // be endless. Reads, writes and forks count themselves.
  void step(std::size_t steps = 1);
  void count_bytes(std::size_t bytes);
  // Counts work that comes in amounts far below a step. A unit is worth one byte.
  void count_work(std::size_t units);
  // Whatever can be made to grow must be on this. Each step ends the line if it is over its limit.
  MemoryAccount& memory();

  // For the kernel, and for programs that reach beyond the guest.
  ProcessState& state() { return state_; }

 private:
  ProcessState& state_;
};

}  // namespace misfire::guest
