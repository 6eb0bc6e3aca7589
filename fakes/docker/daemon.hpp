// The state of a Docker daemon and its rules. The Engine API serves one, and every fake VM has
// another inside. A broken rule throws HttpError.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fakes/docker/api_version.hpp"
#include "fakes/docker/health.hpp"
#include "fakes/docker/images.hpp"
#include "fakes/docker/networks.hpp"
#include "fakes/docker/ports.hpp"
#include "fakes/docker/spec.hpp"
#include "fakes/docker/volumes.hpp"
#include "fakes/guest/line_log.hpp"
#include "fakes/guest/process.hpp"
#include "harness/provider/provider.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {

inline constexpr const char* service_label = "com.docker.compose.service";
inline constexpr const char* project_label = "com.docker.compose.project";

enum class ContainerEvent { started, failed_to_start, logged, exited, removed };

struct ExecConfig;

struct Container {
  // Returns whether it wants further events.
  using Listener = std::function<bool(Container&, ContainerEvent)>;

  Container(std::string id, ContainerConfig config, Guest guest, Duration created);

  bool running() const { return process && process->running(); }
  // What the daemon calls running, which includes the wait before a restart.
  bool active() const { return running() || restart_due; }
  std::string_view status() const;
  int exit_code() const;
  void need_running() const;
  void notify(ContainerEvent event);
  void on_exit(std::function<void()> action);
  // How to launch the container's own command, or a further one.
  LaunchSpec launch() const;
  LaunchSpec launch(const ExecConfig& exec) const;

  std::string id;
  ContainerConfig config;
  Command command;
  Guest guest;
  Duration created;
  ProcessPtr process;                   // The main process of the latest start.
  std::optional<Reworded> start_error;  // Why the latest start failed.
  std::optional<Duration> finished;
  Cause signalled_by = Cause::client;
  bool restarting = false;  // A client is stopping it so as to start it again.
  bool paused = false;
  bool stopped_by_client = false;  // So its restart policy does not apply.
  std::optional<Scheduler::Ticket> restart_due;
  Duration restart_delay{};
  std::int64_t restart_count = 0;
  std::shared_ptr<Health> health;  // From its first start, if it has a check.
  std::vector<PublishedPort> published;
  std::optional<std::string> misfit_mount;
  const ContainerSpec* seed = nullptr;
  bool takes_volumes = false;  // Removing the container also removes its anonymous volumes.
  bool removing = false;
  bool race_reversed = false;  // Automatic removal lingers where it would be prompt, or vice versa.
  bool released = false;       // The ledger has recorded the container's removal.
  std::optional<std::size_t> logged_before_outage;  // If it ran on while the daemon was down.
  LineLog log;
  LineSplitter log_splitter;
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
  std::string detach_keys{};  // As the client spelt them.
};

struct Exec {
  std::string id;
  ContainerPtr container;
  ExecConfig config;
  Command command;
  int host_pid = 0;  // What the daemon calls its process. The container knows it by another.
  ProcessPtr process{};
  // Streams written to after the client had gone. The daemon then reports exit 126, once it has no
  // stream left to copy: at the command's end, or while it runs on if every stream has broken.
  std::set<Channel> broken_streams{};
  bool abandoned = false;
  std::optional<int> failed_with{};  // The exit code of a command that could not start.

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
  Events& events() { return events_; }
  Networks& networks() { return networks_; }
  Volumes& volumes() { return volumes_; }
  Ports& ports() { return ports_; }
  void announce(const Container& container, std::string action, Labels attributes = {});

  ContainerPtr create(ContainerConfig config);
  // The scenario's containers. One that was removed can be made again, with its files.
  const std::vector<ContainerSpec>& seeds() const { return spec_.containers; }
  ContainerPtr recreate(const ContainerSpec& seed);
  // A client asks about a Compose project, and perhaps one service. Seeded services that have no
  // project join it.
  void offer_project(const std::string& project, const std::string& service);
  // Starts a container's command for a client.
  using Starter = std::function<ProcessPtr(LaunchSpec)>;

  // False if it was running. An exited container runs its command again.
  bool start(const ContainerPtr& container, const Starter& starter);
  void signal(const ContainerPtr& container, Signal signal, Cause cause);
  // Sends the given signal or else the container's stop signal, and SIGKILL after `grace`.
  void stop(const ContainerPtr& container, Duration grace, Cause cause,
            std::optional<Signal> first = {});
  void remove(const ContainerPtr& container, bool force, bool with_volumes = false);
  void set_paused(Container& container, bool paused);
  void rename(Container& container, std::string name);
  void connect(Container& container, std::string_view network, const EndpointConfig& wanted);
  void disconnect(Container& container, std::string_view network);
  bool kill(const Kill& kill);

  ExecPtr create_exec(const ContainerPtr& container, ExecConfig config);
  ExecPtr find_exec(std::string_view id) const;
  ExecPtr get_exec(std::string_view id) const;
  // The ids of the container's execs that have not ended.
  int host_pid_of(int pid) const;
  Words exec_ids(const Container& container) const;
  void forget_execs() { execs_.clear(); }

  bool down() const { return down_; }
  // Returns how long its containers take to stop.
  Duration go_down(const Restart& restart);
  void come_up(const Restart& restart);

 private:
  ContainerPtr add(ContainerConfig config, const FileSpecs* files, Duration created);
  void add_seeds();
  void check_name(const std::string& name) const;
  void take_mounts_of_others(ContainerConfig& config) const;

  // Gives a container what it needs to start. Throws, and notes the error, if it cannot.
  void prepare(Container& container, LaunchSpec& launch);
  void plug_in(Container& container, LaunchSpec& launch);
  void unplug(Container& container);
  void run(const ContainerPtr& container, ProcessPtr process);
  // For a start that no client asked for.
  void run_unasked(const ContainerPtr& container, const ProcessOrigin& origin = {});
  void plan_restart(const ContainerPtr& container);
  void restart_by_policy(const ContainerPtr& container);
  // Returns whether one was due.
  bool cancel_restart(Container& container);
  void on_output(Container& container, Channel channel, std::string_view bytes);
  void add_to_log(Container& container, Channel channel, std::string_view line);
  void on_exit(const ContainerPtr& container);
  void forget(const ContainerPtr& container);
  void release(Container& container);
  void replace(const ContainerPtr& old);
  void plan_term_before_coming_up(const ContainerPtr& container, const Restart& restart);
  void drop_late_output(Container& container, std::size_t kept);
  Random random_for(std::string_view where, const Words& argv);
  std::string new_id(Random& random);

  WorldView& world_;
  const Spec& spec_;
  std::string_view provider_;
  std::map<std::string, std::uint64_t> draws_;  // By purpose.
  Events events_{world_};
  Images images_;
  Networks networks_{world_, events_, provider_};
  Volumes volumes_{world_, events_, provider_};
  Ports ports_{world_};
  std::vector<ContainerPtr> containers_;
  std::map<std::string, ExecPtr, std::less<>> execs_;
  bool down_ = false;
};

// What the runtime says if it cannot run that program. A shell around one starts, and exits 127.
std::optional<std::string> runtime_error_message(const Guest& guest, const LaunchSpec& launch);

}  // namespace misfire::docker
