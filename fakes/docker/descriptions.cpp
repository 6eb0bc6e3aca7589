// What the daemon says of one container, in a list and in full.
#include "fakes/docker/descriptions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/links.hpp"
#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

using namespace std::chrono_literals;

Json or_null(const Words& words) {
  return words.empty() ? Json() : Json(words);
}

std::string status_text(WorldView& world, const Container& container) {
  if (container.removing) return "Removal In Progress";
  if (!container.process) return "Created";
  if (!container.running()) {
    return fmt::format("{} ({}) {} ago", container.restart_due ? "Restarting" : "Exited",
                       container.exit_code(), age_of(world, *container.finished));
  }
  auto up = "Up " + age_of(world, container.process->started());
  if (container.paused) return up + " (Paused)";
  if (!container.health) return up;
  const auto health = container.health->status();
  return fmt::format("{} ({}{})", up, health == "starting" ? "health: " : "", health);
}

// The daemon quotes an argument with a space in it.
std::string command_line(const Words& argv) {
  auto line = argv.front();
  for (auto word = argv.begin() + 1; word != argv.end(); ++word) {
    line += contains(*word, " ") ? " '" + *word + "'" : ' ' + *word;
  }
  return line;
}

Json host_config_of(const Daemon& daemon, const Container& container) {
  const auto& config = container.config;
  Json shown{{"AutoRemove", config.auto_remove}, {"Binds", nullptr},
             {"PortBindings", nullptr},          {"Privileged", false},
             {"PublishAllPorts", false},         {"ReadonlyRootfs", false},
             {"VolumesFrom", nullptr},           {"Memory", 0}};
  shown.update(config.given_host);
  const auto log = field(shown, "LogConfig", Json::object());
  const auto driver = field<std::string>(log, "Type");
  shown["LogConfig"] = {{"Type", driver.empty() ? "json-file" : driver},
                        {"Config", field(log, "Config", Json::object())}};
  if (field<Json>(shown, "Runtime").is_null() || shown["Runtime"] == "") shown["Runtime"] = "runc";
  shown["Links"] = or_null(shown_links(daemon, container));
  shown["NetworkMode"] = config.network_mode;
  shown["RestartPolicy"] = {{"Name", config.restart_policy.name},
                            {"MaximumRetryCount", config.restart_policy.most_retries}};
  return shown;
}

Json mounts_of(const ContainerConfig& config) {
  auto mounts = Json::array();
  for (const auto& mount : config.mounts) {
    if (!mount.listed) continue;
    const bool is_bind = mount.type == MountPoint::Type::bind;
    Json shown{{"Type", is_bind ? "bind" : "tmpfs"},
               {"Source", mount.source},
               {"Destination", mount.target},
               {"Mode", mount.mode},
               {"RW", !mount.read_only},
               {"Propagation", is_bind ? mount.propagation : ""}};
    if (mount.type == MountPoint::Type::volume) {
      shown.update({{"Type", "volume"},
                    {"Name", mount.source},
                    {"Source", Volume::path_of(mount.source)},
                    {"Driver", "local"}});
    }
    mounts.push_back(std::move(shown));
  }
  return mounts;
}

Json asked_addresses(const EndpointConfig& wanted) {
  Json shown;
  if (!wanted.address.empty()) shown["IPv4Address"] = wanted.address;
  if (!wanted.address6.empty()) shown["IPv6Address"] = wanted.address6;
  if (!wanted.link_local_addresses.empty()) shown["LinkLocalIPs"] = wanted.link_local_addresses;
  return shown;
}

Json endpoints_of(WorldView& world, Daemon& daemon, const Container& container) {
  auto endpoints = Json::object();
  for (const auto& [reference, wanted] : container.config.networks) {
    const auto network = daemon.networks().find(reference);
    const bool joined = network && network->members.contains(container.id);
    const auto member = joined ? network->members.at(container.id) : NetworkMember{};
    const bool has_address = member.address != 0;
    const bool has_address6 = member.address6 != 0;
    Words names{container.config.name};
    names.insert(names.end(), wanted.aliases.begin(), wanted.aliases.end());
    names.push_back(container.id.substr(0, 12));
    const bool was_on = network && container.process;
    endpoints[network ? network->name : reference] = {
        {"IPAMConfig", asked_addresses(wanted)},
        {"Links", or_null(wanted.links)},
        {"Aliases", or_null(wanted.aliases)},
        {"MacAddress", joined ? member.hardware_address : wanted.shown_hardware_address},
        {"NetworkID", was_on ? world.record().issue(network->id) : ""},
        {"EndpointID", world.record().issue(member.endpoint_id)},
        {"Gateway", has_address ? address_text(network->pool->gateway) : ""},
        {"IPAddress", address_text(member.address)},
        {"IPPrefixLen", has_address ? network->pool->subnet.bits : 0},
        {"IPv6Gateway", has_address6 ? address_text(network->pool6->gateway) : ""},
        {"GlobalIPv6Address", address_text(member.address6)},
        {"GlobalIPv6PrefixLen", has_address6 ? network->pool6->subnet.bits : 0},
        {"DriverOpts", wanted.driver_options.empty() ? Json() : Json(wanted.driver_options)},
        {"DNSNames", was_on && !network->is_predefined() ? Json(names) : Json()}};
  }
  return endpoints;
}

// Each exposed port of a running container, with where it is published or else null.
Json ports_of(const Container& container) {
  auto ports = Json::object();
  if (!container.running()) return ports;
  for (const auto& port : container.config.exposed) ports[port.text()] = nullptr;
  for (const auto& [port, address, number] : container.published)
    ports[port.text()].push_back(Json{{"HostIp", address}, {"HostPort", std::to_string(number)}});
  return ports;
}

Json listed_ports(const Container& container) {
  auto ports = Json::array();
  if (!container.running()) return ports;
  auto hidden = container.config.exposed;
  for (const auto& [port, address, number] : container.published) {
    ports.push_back({{"IP", address},
                     {"PrivatePort", port.number},
                     {"PublicPort", number},
                     {"Type", port.protocol}});
    hidden.erase(port);
  }
  for (const auto& port : hidden)
    ports.push_back(Json{{"PrivatePort", port.number}, {"Type", port.protocol}});
  return ports;
}

// Before API 1.45, a container's short id and host name are among its aliases.
void add_own_aliases(Json& endpoints, const Container& container) {
  const auto short_id = container.id.substr(0, 12);
  for (const auto& [name, endpoint] : endpoints.items()) {
    if (is_among(name, "bridge host none")) continue;
    auto aliases = field<Words>(endpoint, "Aliases");
    for (const auto& own : {short_id, container.config.host_name}) {
      if (!own.empty() && std::ranges::count(aliases, own) == 0) aliases.push_back(own);
    }
    endpoint["Aliases"] = aliases;
  }
}

Json network_settings_of(WorldView& world, Daemon& daemon, const Container& container,
                         ApiVersion api) {
  Json settings{{"Networks", endpoints_of(world, daemon, container)},
                {"Ports", ports_of(container)}};
  if (!api.at_least(45)) add_own_aliases(settings["Networks"], container);
  const auto on_bridge = field(settings["Networks"], "bridge", Json::object());
  for (const auto* name : {"EndpointID", "Gateway", "IPAddress", "MacAddress"})
    settings[name] = field<std::string>(on_bridge, name);
  settings["IPPrefixLen"] = field<int>(on_bridge, "IPPrefixLen");
  return settings;
}

Json health_of(WorldView& world, const Health& health) {
  auto log = Json::array();
  for (const auto& probe : health.log()) {
    log.push_back({{"Start", timestamp(world, probe.started)},
                   {"End", timestamp(world, probe.ended)},
                   {"ExitCode", probe.exit_code},
                   {"Output", probe.output}});
  }
  return {{"Status", health.status()}, {"FailingStreak", health.failing_streak()}, {"Log", log}};
}

Json state_of(WorldView& world, const Container& container, ApiVersion api) {
  const auto& process = container.process;
  // Computing takes no simulated time, but no real container ends in the instant that it starts.
  auto finished = container.finished;
  if (process && !container.running() && finished == process->started())
    *finished += std::chrono::milliseconds(1);
  Json state{
      {"Status", container.status()},
      {"Running", container.active()},
      {"Paused", container.paused},
      {"Restarting", container.restart_due.has_value()},
      {"OOMKilled", false},
      {"Dead", false},
      {"Pid", container.running() ? process->pid() : 0},
      {"ExitCode", container.exit_code()},
      {"Error", container.start_error ? container.start_error->in(api).what() : ""},
      {"StartedAt", timestamp(world, process ? std::optional(process->started()) : std::nullopt)},
      {"FinishedAt", timestamp(world, finished)}};
  if (container.health) state["Health"] = health_of(world, *container.health);
  return state;
}

}  // namespace

std::string timestamp(WorldView& world, std::optional<Duration> moment) {
  // A client's runtime is microseconds early or late from run to run, which no reply should show.
  return moment ? world.record().issue(rfc3339_nano(floor<std::chrono::milliseconds>(*moment)))
                : "0001-01-01T00:00:00Z";
}

std::string age_of(WorldView& world, Duration since) {
  const auto seconds = static_cast<std::size_t>((world.now() - since) / 1s);
  return world.record().issue(seconds == 0     ? "Less than a second"
                              : seconds < 60   ? counted(seconds, "second")
                              : seconds < 120  ? "About a minute"
                              : seconds < 3600 ? counted(seconds / 60, "minute")
                              : seconds < 5400 ? "About an hour"
                                               : counted((seconds + 1800) / 3600, "hour"));
}

Json config_of(const Container& container) {
  const auto& config = container.config;
  const auto command = config.argv.begin() + static_cast<long>(config.entrypoint_size);
  Json shown{{"AttachStdin", false},
             {"AttachStdout", false},
             {"AttachStderr", false},
             {"Domainname", ""},
             {"Volumes", nullptr}};
  shown.update(config.given);
  shown.update(
      {{"Hostname", config.host_name.empty() ? container.id.substr(0, 12) : config.host_name},
       {"User", config.user},
       {"Tty", config.tty},
       {"OpenStdin", config.open_stdin},
       {"StdinOnce", config.stdin_once},
       {"Env", or_null(config.environment)},
       {"Entrypoint", or_null(Words(config.argv.begin(), command))},
       {"Cmd", or_null(Words(command, config.argv.end()))},
       {"Image", config.image},
       {"WorkingDir", config.working_directory},
       {"Labels", config.labels}});
  return shown;
}

Json summary_of(WorldView& world, Daemon& daemon, const Container& container) {
  const auto& config = container.config;
  const auto created = (run_epoch + container.created) / 1s;
  world.record().issue(std::to_string(created));
  return {{"Id", container.id},
          {"Names", names_with_links(daemon, container)},
          {"Image", config.image},
          {"ImageID", config.made_from->id},
          {"Command", command_line(config.argv)},
          {"Created", created},
          {"Ports", listed_ports(container)},
          {"Labels", config.labels},
          {"State", container.status()},
          {"Status", status_text(world, container)},
          {"HostConfig", {{"NetworkMode", config.network_mode}}},
          {"NetworkSettings", {{"Networks", endpoints_of(world, daemon, container)}}},
          {"Mounts", mounts_of(config)}};
}

Json details_of(WorldView& world, Daemon& daemon, const Container& container, ApiVersion api) {
  const auto& config = container.config;
  return {{"Id", container.id},
          {"Name", '/' + config.name},
          {"Created", timestamp(world, container.created)},
          {"Path", config.argv.front()},
          {"Args", Words(config.argv.begin() + 1, config.argv.end())},
          {"Image", config.made_from->id},
          {"State", state_of(world, container, api)},
          {"RestartCount", container.restart_count},
          {"Driver", "overlay2"},
          {"Platform", "linux"},
          {"ExecIDs", or_null(daemon.exec_ids(container))},
          {"Config", config_of(container)},
          {"HostConfig", host_config_of(daemon, container)},
          {"Mounts", mounts_of(config)},
          {"NetworkSettings", network_settings_of(world, daemon, container, api)}};
}

}  // namespace misfire::docker
