// The body of a request to create a container.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

// The last of the harmless ones are docker-py's and dockerode's own, which the daemon passes over.
constexpr KnownFields config_fields{
    "Cmd Entrypoint Env ExposedPorts Healthcheck HostConfig Hostname Image Labels MacAddress "
    "NetworkDisabled "
    "NetworkingConfig OpenStdin Shell StdinOnce StopSignal StopTimeout Tty User Volumes WorkingDir",
    "ArgsEscaped AttachStderr AttachStdin AttachStdout Domainname OnBuild "
    "Runtime abortSignal authconfig name platform"};

constexpr KnownFields host_fields{
    "AutoRemove Binds ExtraHosts Init Links LogConfig Mounts NetworkMode PortBindings "
    "PublishAllPorts ReadonlyRootfs RestartPolicy Tmpfs VolumeDriver VolumesFrom",
    // Limits
    "BlkioDeviceReadBps BlkioDeviceReadIOps BlkioDeviceWriteBps BlkioDeviceWriteIOps BlkioWeight "
    "BlkioWeightDevice Cgroup CgroupParent CgroupnsMode CpuCount CpuPercent CpuPeriod CpuQuota "
    "CpuRealtimePeriod CpuRealtimeRuntime CpuShares CpusetCpus CpusetMems IOMaximumBandwidth "
    "IOMaximumIOps KernelMemory KernelMemoryTCP Memory MemoryReservation MemorySwap "
    "MemorySwappiness NanoCpus OomKillDisable OomScoreAdj PidsLimit ShmSize StorageOpt Ulimits "
    // Privileges and devices
    "CapAdd CapDrop DeviceCgroupRules DeviceRequests Devices IpcMode Isolation "
    "MaskedPaths Privileged ReadonlyPaths Runtime SecurityOpt Sysctls UsernsMode "
    // Looking up names
    "Dns DnsOptions DnsSearch "
    "Annotations ConsoleSize ContainerIDFile"};

// `Cmd` and `Entrypoint` may each be a list or one string.
Words words_in(const Json& body, const char* name) {
  const auto found = body.find(name);
  if (found == body.end() || !found->is_string()) return field<Words>(body, name);
  return found->get<std::string>().empty() ? Words{} : Words{found->get<std::string>()};
}

std::optional<HealthCheck> read_health_check(const Json& body) {
  const auto given = field(body, "Healthcheck", Json::object());
  HealthCheck check{field<Words>(given, "Test")};
  for (const auto& [name, setting] : {std::pair{"Interval", &check.interval},
                                      {"Timeout", &check.timeout},
                                      {"StartPeriod", &check.start_period},
                                      {"StartInterval", &check.start_interval}}) {
    const std::chrono::nanoseconds asked(field<std::int64_t>(given, name));
    if (asked == Duration::zero()) continue;
    if (asked < std::chrono::milliseconds(1))
      throw HttpError(400, fmt::format("{} in Healthcheck cannot be less than 1ms", name));
    *setting = std::min<Duration>(asked, longest_duration);
  }
  const auto retries = field<std::int64_t>(given, "Retries");
  if (retries < 0) throw HttpError(400, "Retries in Healthcheck cannot be negative");
  if (retries > 0) check.retries = retries;
  auto& argv = check.argv;
  if (argv.size() < 2 || !is_among(argv[0], "CMD CMD-SHELL")) return std::nullopt;
  auto shell = words_in(body, "Shell");
  if (shell.empty()) shell = {"/bin/sh", "-c"};
  if (argv[0] == "CMD") shell.clear();
  argv.insert(argv.erase(argv.begin()), shell.begin(), shell.end());
  return check;
}

int port_number(std::string_view text) {
  const auto number = text.empty() ? 0 : parse_integer(text).value_or(-1);
  if (number < 0 || number > UINT16_MAX)
    throw HttpError(400, fmt::format("invalid port specification: \"{}\"", text));
  return static_cast<int>(number);
}

Port read_port(std::string_view text) {
  const auto slash = text.find('/');
  if (contains(text, "-")) throw NotModelled("a range of exposed ports");
  Port port{port_number(text.substr(0, slash))};
  if (slash != std::string_view::npos) port.protocol = lowercase(text.substr(slash + 1));
  return port;
}

void read_ports(const Json& body, const Json& host, ContainerConfig& config) {
  for (const auto& entry : field<Json::object_t>(body, "ExposedPorts"))
    config.exposed.insert(read_port(entry.first));
  const auto bound = field<Json::object_t>(host, "PortBindings");
  const Json lists = bound;
  auto unbound = config.exposed;
  for (const auto& entry : bound) {
    const auto port = read_port(entry.first);
    for (const auto& item : field<Json::array_t>(lists, entry.first.c_str())) {
      const auto given = known_fields(item, "PortBindings.", {"HostIp HostPort"});
      const auto range = field<std::string>(given, "HostPort");
      const PortBinding binding{port, field<std::string>(given, "HostIp"),
                                port_number(range.substr(0, range.find('-'))),
                                port_number(range.substr(range.find('-') + 1))};
      // The daemon passes over a binding for a port that is not exposed.
      if (config.exposed.contains(port)) config.bindings.push_back(binding);
      unbound.erase(port);
    }
  }
  if (!field<bool>(host, "PublishAllPorts")) return;
  for (const auto& port : unbound) config.bindings.push_back({port});
}

void read_drivers(const Json& host, ContainerConfig& config) {
  const auto log =
      field<std::string>(known_fields_in(host, "LogConfig", {"Type", "Config"}), "Type");
  if (!log.empty() && !is_among(log, "json-file local none"))
    throw NotModelled("the log driver " + log);
  config.keeps_log = log != "none";
  const auto volume = field<std::string>(host, "VolumeDriver");
  const bool has_volumes =
      std::ranges::count(config.mounts, MountPoint::Type::volume, &MountPoint::type) > 0;
  if (has_volumes && !volume.empty() && volume != "local")
    throw NotModelled("the volume driver " + volume);
}

}  // namespace

std::optional<RestartPolicy> read_restart_policy(const Json& host) {
  const auto given = known_fields_in(host, "RestartPolicy", {"Name MaximumRetryCount"});
  const auto name = field<std::string>(given, "Name");
  const auto retries = field<std::int64_t>(given, "MaximumRetryCount");
  const auto refuse = [](const std::string& why) {
    throw HttpError(400, "invalid restart policy: " + why);
  };
  if (name.empty()) return std::nullopt;
  if (!is_among(name, "no always on-failure unless-stopped")) {
    refuse(fmt::format(
        "unknown policy '{}'; use one of 'no', 'always', 'on-failure', or 'unless-stopped'", name));
  }
  if (name != "on-failure" && retries != 0)
    refuse("maximum retry count can only be used with 'on-failure'");
  if (retries < 0) refuse("maximum retry count cannot be negative");
  if (name != "no" && field<bool>(host, "AutoRemove"))
    throw HttpError(400, "can't create 'AutoRemove' container with restart policy");
  return RestartPolicy{name, retries};
}

Json read_create_body(const Request& request) {
  auto body = known_fields(json_body(request), "", config_fields);
  for (const auto* own : {"Runtime", "abortSignal", "authconfig", "name", "platform"})
    body.erase(own);
  if (body.contains("HostConfig"))
    body["HostConfig"] = known_fields_in(body, "HostConfig", host_fields);
  if (!field<Json>(body, "Healthcheck").is_null()) {
    body["Healthcheck"] = known_fields_in(
        body, "Healthcheck", {"Interval Retries StartInterval StartPeriod Test Timeout"});
  }
  return body;
}

ContainerConfig read_container_config(const Json& body, std::string_view name) {
  const auto host = field(body, "HostConfig", Json::object());
  ContainerConfig config{std::string(name), field<std::string>(body, "Image"),
                         words_in(body, "Entrypoint")};
  // `--entrypoint ""` clears the image's own.
  if (config.argv == Words{""}) config.argv.clear();
  config.entrypoint_size = config.argv.size();
  for (auto& word : words_in(body, "Cmd")) config.argv.push_back(std::move(word));
  config.labels = field<Labels>(body, "Labels");
  config.auto_remove = field<bool>(host, "AutoRemove");
  config.init = field<bool>(host, "Init");
  config.open_stdin = field<bool>(body, "OpenStdin");
  config.stdin_once = field<bool>(body, "StdinOnce");
  config.tty = field<bool>(body, "Tty");
  config.stop_grace = grace_of(
      field<std::int64_t>(body, "StopTimeout", default_stop_grace / std::chrono::seconds(1)));
  if (const auto signal = field<std::string>(body, "StopSignal"); !signal.empty())
    config.stop_signal = signal_named(signal);
  config.environment = field<Words>(body, "Env");
  config.user = field<std::string>(body, "User");
  config.host_name = field<std::string>(body, "Hostname");
  const auto& folder = config.working_directory = field<std::string>(body, "WorkingDir");
  if (!folder.empty() && !folder.starts_with('/')) {
    throw HttpError(
        400, fmt::format("the working directory '{}' is invalid, it needs to be an absolute path",
                         folder));
  }
  config.health_check = read_health_check(body);
  config.restart_policy = read_restart_policy(host).value_or(RestartPolicy{});
  config.mounts = read_mounts(body, host);
  config.volumes_from = field<Words>(host, "VolumesFrom");
  config.read_only = field<bool>(host, "ReadonlyRootfs");
  read_drivers(host, config);
  read_networks(body, host, config);
  read_ports(body, host, config);
  config.given = body;
  for (const auto* other : {"HostConfig", "NetworkingConfig"}) config.given.erase(other);
  config.given_host = with_checked_limits(host);
  return config;
}

}  // namespace misfire::docker
