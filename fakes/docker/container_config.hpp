// What a client asks of a container when it creates one.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fakes/docker/images.hpp"
#include "fakes/guest/process.hpp"
#include "fakes/kit/json_body.hpp"

namespace misfire::docker {

inline constexpr Duration default_stop_grace = std::chrono::seconds(10);

using Labels = std::map<std::string, std::string>;

struct MountPoint {
  enum class Type { volume, bind, tmpfs };

  Type type = Type::volume;
  std::string source{};  // A volume's name, which is empty for a new one, or a path on the host.
  std::string target{};
  bool read_only = false;
  std::string mode{};
  bool copies = true;  // An empty volume is filled with what it covers.
  bool anonymous = false;
  bool needs_source = false;  // Otherwise a missing one is an empty folder.
  bool gives_way = false;     // To a mount that it takes from another container.
  bool listed = true;
  Labels labels{};                       // For a volume that is new.
  std::string propagation = "rprivate";  // For a bind mount. It is only shown.
};

struct Port {
  int number = 0;
  std::string protocol = "tcp";

  std::string text() const { return std::to_string(number) + '/' + protocol; }
  auto operator<=>(const Port&) const = default;
};

struct PortBinding {
  Port port;
  std::string host_address{};
  int first = 0;  // The first of the host's ports that will do. Zero for any.
  int last = 0;
};

// A container's wish to be on one network.
struct EndpointConfig {
  Words aliases{};
  std::string address{};
  std::string address6{};
  Words link_local_addresses{};
  std::string hardware_address{};
  std::string shown_hardware_address{};  // Until the container has run.
  Words links{};
  Labels driver_options{};
};

// Another container on the default bridge, under a name that only this one knows.
struct ContainerLink {
  std::string container;  // Its id.
  std::string alias;
};

// A line of /etc/hosts.
struct HostEntry {
  std::string address;
  std::string names;
};

struct HealthCheck {
  Words argv;
  Duration interval = std::chrono::seconds(30);
  Duration timeout = std::chrono::seconds(30);
  Duration start_period{};
  Duration start_interval = std::chrono::seconds(5);
  std::int64_t retries = 3;
};

struct RestartPolicy {
  std::string name = "no";
  std::int64_t most_retries = 0;  // Zero for no limit.
};

struct ContainerConfig {
  std::string name{};  // Empty for a generated one.
  std::string image{};
  Words argv{};
  Labels labels{};
  bool auto_remove = false;
  bool open_stdin = false;
  bool restarts = false;    // The container comes back with its daemon, whatever its policy.
  bool stdin_once = false;  // Standard input ends with that of the first client to attach.
  bool tty = false;
  bool init = false;  // The command is not pid 1.
  Duration stop_grace = default_stop_grace;
  std::size_t entrypoint_size = 0;  // How many of `argv` are the entrypoint.
  Words environment{};
  std::string user{};
  std::string working_directory{};
  ImagePtr made_from{};         // What `image` named when the container was made.
  bool is_build_step = false;   // The client never asked for it, so it is no resource.
  bool for_old_daemon = false;  // Which does not restore a container that is to be removed.
  bool keeps_log = true;
  std::string host_name{};
  std::optional<Signal> stop_signal{};
  std::optional<HealthCheck> health_check{};
  RestartPolicy restart_policy{};

  std::vector<MountPoint> mounts{};
  Words volumes_from{};
  bool read_only = false;

  std::string network_mode = "bridge";
  std::map<std::string, EndpointConfig> networks{{"bridge", {}}};
  std::vector<ContainerLink> links{};
  std::vector<HostEntry> extra_hosts{};
  std::set<Port> exposed{};
  std::vector<PortBinding> bindings{};

  // `Config` and `HostConfig` as the client gave them, to be shown again.
  Json given = Json::object();
  Json given_host = Json::object();
};

}  // namespace misfire::docker
