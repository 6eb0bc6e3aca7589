// What a container has only while it runs: its places on networks, and its published ports.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/daemon.hpp"
#include "fakes/docker/links.hpp"
#include "fakes/guest/kernel/kernel.hpp"

namespace misfire::docker {

void Daemon::plug_in(Container& container, LaunchSpec& launch) {
  const auto& config = container.config;
  if (config.network_mode.starts_with("container:")) {
    const auto owner = get(config.network_mode.substr(config.network_mode.find(':') + 1));
    if (!owner->running())
      throw HttpError(409, "cannot join network of a non running container: " + owner->id);
  }
  const NetworkMember* outward = nullptr;
  for (const auto& [reference, wanted] : config.networks) {
    const auto network = networks_.get(reference);
    networks_.join(*network, container.id, wanted);
    if (network->pool && !network->internal) outward = &network->members.at(container.id);
  }
  // Its own variables come out on top.
  launch.add_variables(link_variables(*this, container));
  launch.add_variables(config.environment);
  write_hosts_file(*this, container);
  if (config.network_mode == "host" && !config.exposed.empty())
    throw NotModelled("ports on the network host");
  for (const auto& binding : outward == nullptr ? std::vector<PortBinding>{} : config.bindings) {
    if (const auto refusal = ports_.publish(binding, container.published)) {
      throw HttpError(
          500,
          fmt::format("driver failed programming external connectivity on endpoint {} ({}): {}",
                      config.name, outward->endpoint_id, *refusal));
    }
  }
  if (container.guest.kernel().is_real()) ports_.lead_to(container.guest, container.published);
  for (const auto& port : config.exposed) {
    if (port.protocol == "tcp")
      container.guest.kernel().ports().insert(std::to_string(port.number));
  }
}

void Daemon::unplug(Container& container) {
  ports_.withdraw(std::exchange(container.published, {}));
  for (const auto& network : networks_.all()) networks_.leave(*network, container.id);
  for (auto& entry : container.config.networks) entry.second.shown_hardware_address.clear();
}

void Daemon::connect(Container& container, std::string_view reference,
                     const EndpointConfig& wanted) {
  auto& config = container.config;
  // The network of a container that does not run is looked up when it starts.
  const auto network = container.running() ? networks_.get(reference) : networks_.find(reference);
  const auto name = network ? network->name : std::string(reference);
  if (config.network_mode.starts_with("container:") || config.network_mode == "host") {
    throw HttpError(400,
                    "container sharing network namespace with another container or host cannot be "
                    "connected to any other network");
  }
  if (name == "host") {
    throw HttpError(
        400, "container cannot be disconnected from host network or connected to host network");
  }
  if (!config.networks.empty() && (name == "none" || config.networks.contains("none"))) {
    throw HttpError(400,
                    "container cannot be connected to multiple networks with one of the networks "
                    "in private (none) mode");
  }
  if (network) Networks::check(*network, wanted);
  if (container.running()) {
    if (network->members.contains(container.id)) {
      throw HttpError(403, fmt::format("endpoint with name {} already exists in network {}",
                                       config.name, name));
    }
    networks_.join(*network, container.id, wanted);
  }
  config.networks[name] = wanted;
}

void Daemon::disconnect(Container& container, std::string_view reference) {
  const auto network = container.running() ? networks_.get(reference) : networks_.find(reference);
  const auto name = network ? network->name : std::string(reference);
  if (container.running() && container.config.network_mode == "host" && name == "host") {
    throw HttpError(
        400, "container cannot be disconnected from host network or connected to host network");
  }
  const auto is_it = [&](const auto& entry) {
    return entry.first == name || (network && networks_.find(entry.first) == network);
  };
  if (std::erase_if(container.config.networks, is_it) == 0) {
    throw HttpError(500, fmt::format("container {} is not connected to {}network {}", container.id,
                                     container.running() ? "" : "the ", name));
  }
  if (network) networks_.leave(*network, container.id);
  if (container.config.networks.empty()) ports_.withdraw(std::exchange(container.published, {}));
}

}  // namespace misfire::docker
