// The state of a Docker daemon and its rules, after dockerd 20.10 (API 1.41). It has no I/O: the
// Engine API serves one, and every fake VM has another inside. A broken rule throws HttpError.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fakes/docker/images.hpp"
#include "fakes/docker/spec.hpp"
#include "fakes/guest/process.hpp"
#include "harness/service/provider.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {

inline constexpr Duration default_stop_grace = std::chrono::seconds(10);
inline constexpr const char* service_label = "com.docker.compose.service";

struct ContainerConfig {
  std::string name{};  // Empty for a generated one.
  std::string image{};
  Words argv{};
  std::map<std::string, std::string> labels{};
  bool auto_remove = false;
  bool open_stdin = false;
  bool restarts = false;
  bool stdin_once = false;  // Its input ends with that of the first client to attach.
  bool tty = false;
  bool init = false;  // The command is not pid 1.
  Duration stop_grace = default_stop_grace;
  std::size_t entrypoint_size = 0;  // How many of `argv` are the entrypoint.
  Words environment{};
  std::string user{};
  std::string working_directory{};
  ImagePtr made_from{};        // What `image` named when the container was made.
  bool is_build_step = false;  // The client never asked for it, so it is no resource.
};

struct LogEntry {
  Channel channel = Channel::out;
  std::string line;
  Duration at{};
};

enum class ContainerEvent { started, failed_to_start, logged, exited, removed };

struct ExecConfig;

struct Container {
  // Returns whether it wants further events.
  using Listener = std::function<bool(Container&, ContainerEvent)>;

  Container(std::string id, ContainerConfig config, Guest guest, Duration created);

  bool running() const { return process && process->running(); }
  std::string_view status() const {
    return removing ? "removing" : !process ? "created" : running() ? "running" : "exited";
  }
  int exit_code() const { return !error.empty() ? 127 : process ? process->exit_code() : 0; }
  void notify(ContainerEvent event);
  // Of its own command, and of a further one.
  LaunchSpec launch() const;
  LaunchSpec launch(const ExecConfig& exec) const;

  std::string id;
  ContainerConfig config;
  Command command;
  Guest guest;
  Duration created;
  ProcessPtr process;  // Of the latest start.
  std::string error;   // Why the latest start failed.
  std::optional<Duration> finished;
  Cause signalled_by = Cause::client;
  bool restarting = false;
  bool removing = false;
  bool race_reversed = false;  // Its automatic removal takes the less usual time.
  bool released = false;       // Its removal is on record.
  std::optional<std::size_t> logged_before_outage;  // If it ran on while the daemon was down.
  std::vector<LogEntry> log;
  std::map<Channel, std::string> unfinished_lines;
  std::vector<Listener> listeners;
  ResourceId resource{};
};

using ContainerPtr = std::shared_ptr<Container>;

struct ExecConfig {
  Words argv;
  bool attach_stdin = false;
  bool attach_stdout = false;
  bool attach_stderr = false;
  bool tty = false;
  Words environment{};
  std::string user{};
  std::string working_directory{};
};

struct Exec {
  std::string id;
  ContainerPtr container;
  ExecConfig config;
  Command command;
  ProcessPtr process{};
  // It wrote after its client had gone. The daemon reports exit 126 for that, once it has no
  // stream left to copy: at the command's end, or while it runs on if every stream has broken.
  std::set<Channel> broken_streams{};
  bool abandoned = false;
  bool failed_to_start = false;

  bool running() const { return process && process->running() && !abandoned; }
  std::optional<int> exit_code() const;
};

using ExecPtr = std::shared_ptr<Exec>;

class Daemon {
 public:
  Daemon(WorldView& world, const Spec& spec, std::string_view provider);

  // Newest first.
  const std::vector<ContainerPtr>& containers() const { return containers_; }
  // By id, name or id prefix.
  ContainerPtr find(std::string_view reference) const;
  ContainerPtr get(std::string_view reference) const;

  Images& images() { return images_; }

  ContainerPtr create(ContainerConfig config);
  // The scenario's containers. One that was removed can be made again, with its files.
  const std::vector<ContainerSpec>& seeds() const { return spec_.containers; }
  ContainerPtr recreate(const ContainerSpec& seed);
  // Starts a container's command for a client.
  using Starter = std::function<ProcessPtr(LaunchSpec)>;

  // False if it was running. An exited container runs its command again.
  bool start(const ContainerPtr& container, const Starter& starter);
  void signal(const ContainerPtr& container, Signal signal, Cause cause);
  // SIGTERM, and SIGKILL after `grace`.
  void stop(const ContainerPtr& container, Duration grace, Cause cause);
  void remove(const ContainerPtr& container, bool force);
  bool kill(const Kill& kill);

  ExecPtr create_exec(const ContainerPtr& container, ExecConfig config);
  ExecPtr find_exec(std::string_view id) const;
  ExecPtr get_exec(std::string_view id) const;
  // Of those that have not ended.
  Words exec_ids(const Container& container) const;
  void forget_execs() { execs_.clear(); }

  bool down() const { return down_; }
  // Returns how long its containers take to stop.
  Duration go_down(const Restart& restart);
  void come_up(const Restart& restart);

 private:
  ContainerPtr add(ContainerConfig config, const FileSpecs* files, Duration created);

  void run(const ContainerPtr& container, ProcessPtr process);
  // For a start that no client asked for.
  void run_unasked(const ContainerPtr& container);
  void on_output(Container& container, Channel channel, std::string_view bytes);
  void add_to_log(Container& container, Channel channel, std::string line);
  void on_exit(const ContainerPtr& container);
  void forget(const ContainerPtr& container);
  void release(Container& container);
  void replace(const ContainerPtr& old);
  void drop_late_output(Container& container, std::size_t kept);
  std::string new_id();

  WorldView& world_;
  const Spec& spec_;
  std::string_view provider_;
  Random random_;
  Images images_;
  std::vector<ContainerPtr> containers_;
  std::map<std::string, ExecPtr, std::less<>> execs_;
  bool down_ = false;
};

// What the runtime says if it cannot run that program. A shell around one starts, and exits 127.
std::optional<std::string> runtime_complaint(const Guest& guest, const LaunchSpec& launch);

}  // namespace misfire::docker
