// The sealed place in which a real guest's programs run: namespaces with a private root and no
// network, on the simulated clock. Its processes run only during `Jail::run`, so to a fake it is as
// still as a model.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/provider/real_servers.hpp"

namespace misfire {

// Past any of these, the run is inconclusive.
inline constexpr std::size_t jail_thread_limit = 512;
inline constexpr std::size_t jail_memory_limit = std::size_t{2} << 30;
inline constexpr std::size_t jail_disk_limit = std::size_t{256} << 20;
inline constexpr std::size_t jail_output_limit = std::size_t{80} << 20;  // With no time passing.

// The jail cannot go on. `code` is for the report.
struct JailFailure : std::runtime_error {
  JailFailure(std::string reason_code, const std::string& reason)
      : runtime_error(reason), code(std::move(reason_code)) {}
  std::string code;
};

// A folder of this machine that shows in a jail. Changes to it stay there.
struct JailShare {
  std::string source{};       // Empty for an empty folder.
  bool is_the_users = false;  // Otherwise root owns all in it.
};

// Limits that a client has asked for. A program that meets one is told so, as it really would be.
struct AskedLimits {
  std::optional<std::size_t> threads{};
  std::map<int, rlimit> resources{};  // By RLIMIT_CPU and its like.
};

struct JailSpec {
  std::string host_name{};
  std::map<std::string, JailShare> shares{};  // By path.
  // By path, whether it is read-only. The longest that a file is under decides.
  std::map<std::string, bool> read_only{};
  Duration busy_limit = std::chrono::minutes(1);  // CPU time, with no pause.
  AskedLimits asked{};
};

struct JailUser {
  int uid = 0;
  int gid = 0;

  bool operator==(const JailUser&) const = default;
};

struct JailFile {
  mode_t mode = 0;  // With its type.
  JailUser owner{};
  Duration modified{};  // Since 1970.
  std::size_t size = 0;
  std::size_t links = 1;
  std::pair<dev_t, ino_t> inode{};
};

// Misfire's end of a pipe or a terminal. Bytes move during `Jail::run`.
struct JailStream {
  bool reads = false;
  std::vector<std::string> received{};  // A piece for each write, as far as that can be told.
  bool has_ended = false;               // Nothing more will be received.
  std::string to_send{};
  bool closes = false;  // Once all is sent.
  bool is_terminal = false;
  std::optional<std::pair<int, int>> new_size{};  // A terminal's rows and columns.
};
using JailStreamPtr = std::shared_ptr<JailStream>;

// What an exec is to run instead.
struct JailProgram {
  std::string path{};
  std::vector<std::string> argv{};
  std::optional<JailUser> user{};
};

// A program that exits at once. Kept from doing so, it holds the place of one that is only played.
inline constexpr const char* stand_in_path = "/dev/.misfire/stand-in";

struct JailCommand {
  JailProgram program{};
  std::vector<std::string> environment{};
  std::string folder = "/";
  int wanted_pid = 0;
  bool on_terminal = false;                // The first stream is then the only one.
  std::array<JailStreamPtr, 3> streams{};  // Null for /dev/null.
  std::function<void(int pid)> on_start{};
};

// Is told what a jail's processes do, by their pids there. It is called on another thread, while
// `Jail::run` waits, and must not use the jail or this machine's files.
class JailWatcher {
 public:
  // Sorted by this, what happens in one `run` has the same order every time, and a parent's events
  // come before or after each child's as they really did.
  using Moment = std::vector<std::uint32_t>;

  enum class Change {
    opened_to_append,
    opened_to_write,
    moved_here,  // With all that is below it.
    other,
  };
  struct ExecChoice {
    int error = 0;
    std::optional<JailProgram> instead{};
  };
  struct ExitChoice {
    int code = 0;
    bool waits = false;  // For `Jail::release`, or a signal.
    bool ignores_term = false;
  };

  virtual ~JailWatcher() = default;

  virtual void on_birth(const Moment& moment, int parent, int child) = 0;
  virtual ExecChoice before_exec(int pid, const std::vector<std::string>& argv) = 0;
  virtual void on_exec(const Moment& moment, int pid, std::vector<std::string> argv,
                       std::string folder) = 0;
  virtual ExitChoice before_exit(const Moment& moment, int pid, int code) = 0;
  virtual void on_end(const Moment& moment, int pid, int status) = 0;
  virtual void on_change(const Moment& moment, int pid, const std::string& path, Change how) = 0;
  // At the end of a `run`, for a file that was opened earlier.
  virtual void on_more_written(const std::string& path) = 0;
  virtual void on_connect(int pid, bool to_the_outside) = 0;
};

// Any of these may throw JailFailure.
class Jail {
 public:
  struct Member {
    int group = 0;
    int session = 0;
    JailUser user{};
  };

  virtual ~Jail() = default;

  // Lets its processes run until all of them wait. Returns when they next need to.
  virtual std::optional<Duration> run() = 0;

  // ---- These take effect in the next `run`.

  // The first is pid 1, and all the others end with it.
  virtual void start(JailCommand command) = 0;
  virtual void signal(int pid, int signal) = 0;
  virtual void release(int pid, int exit_code) = 0;
  // Passes a request on to one of the jail's ports. `wake` asks for a `run`.
  virtual void forward(int port, const ExchangePtr& exchange, ReplyWatcher watcher,
                       std::function<void()> wake) = 0;

  // ---- Processes.

  virtual std::map<int, Member> members() = 0;
  virtual std::vector<std::string> environment_of(int pid) = 0;
  // Shares a process's descriptor. Null if it has no such one.
  virtual JailStreamPtr borrow(int pid, int descriptor) = 0;

  // ---- Files, by absolute path. A link at the end of one is not followed.

  virtual std::optional<JailFile> status(const std::string& path) = 0;
  // A file's content, or a link's target.
  virtual std::string read(const std::string& path) = 0;
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  // With no `bytes`, only its attributes change.
  virtual void put(const std::string& path, const JailFile& file, const std::string* bytes) = 0;
  virtual void link(const std::string& existing, const std::string& path) = 0;
  virtual void remove(const std::string& path) = 0;
};

}  // namespace misfire
