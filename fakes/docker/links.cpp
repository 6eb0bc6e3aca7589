#include "fakes/docker/links.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/options.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

struct LiveLink {
  ContainerPtr target;
  std::string alias;
  std::string name;  // "/web/alias"
};

// A link goes with the container that it leads to.
std::vector<LiveLink> live_links(const Daemon& daemon, const Container& container) {
  std::vector<LiveLink> links;
  for (const auto& [id, alias] : container.config.links) {
    if (auto target = daemon.find(id))
      links.push_back(
          {std::move(target), alias, fmt::format("/{}/{}", container.config.name, alias)});
  }
  return links;
}

// Empty if it is not on the default bridge.
std::string bridge_address(Daemon& daemon, const Container& container) {
  const auto& members = daemon.networks().get("bridge")->members;
  const auto member = members.find(container.id);
  return member == members.end() ? "" : address_text(member->second.address);
}

std::string variable_name(std::string_view text) {
  auto name = replace_all(text, "-", "_");
  for (auto& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter += 'A' - 'a';
  }
  return name;
}

void add_port_variables(const std::string& prefix, const std::string& address,
                        const std::vector<Port>& ports, Words& variables) {
  const auto url = [&](const Port& port) {
    return fmt::format("{}://{}:{}", port.protocol, address, port.number);
  };
  const auto add = [&](const Port& port, const char* suffix, const auto& value) {
    variables.push_back(fmt::format("{}_PORT_{}_{}{}={}", prefix, port.number,
                                    variable_name(port.protocol), suffix, value));
  };
  if (!ports.empty()) variables.push_back(fmt::format("{}_PORT={}", prefix, url(ports[0])));
  for (const auto& port : ports) {
    add(port, "", url(port));
    add(port, "_ADDR", address);
    add(port, "_PORT", port.number);
    add(port, "_PROTO", port.protocol);
  }
  // Three or more in a row are also told as a range.
  for (auto first = ports.begin(); first != ports.end(); ++first) {
    auto last = first;
    while (last + 1 != ports.end() && last[1].number <= first->number + (last - first) + 1) ++last;
    if (last - first < 2) continue;
    add(*first, "_START", url(*first));
    add(*first, "_PORT_START", first->number);
    add(*first, "_END", url(*last));
    add(*first, "_PORT_END", last->number);
    first = last;
  }
}

std::vector<HostEntry> host_entries(Daemon& daemon, const Container& container) {
  const auto host_name = [](const Container& named) {
    return named.guest.kernel().tree().disk().host_name;
  };
  std::vector<HostEntry> entries{
      {"127.0.0.1", "localhost"},  {"::1", "localhost ip6-localhost ip6-loopback"},
      {"fe00::0", "ip6-localnet"}, {"ff00::0", "ip6-mcastprefix"},
      {"ff02::1", "ip6-allnodes"}, {"ff02::2", "ip6-allrouters"}};
  const auto& extra = container.config.extra_hosts;
  entries.insert(entries.end(), extra.begin(), extra.end());
  for (const auto& [target, alias, name] : live_links(daemon, container)) {
    const auto& own = target->config.name;
    entries.push_back(
        {bridge_address(daemon, *target),
         fmt::format("{} {}{}", alias, host_name(*target), own == alias ? "" : ' ' + own)});
  }
  for (const auto& network : daemon.networks().all()) {
    const auto member = network->members.find(container.id);
    if (member == network->members.end()) continue;
    for (const auto address : {member->second.address, member->second.address6})
      entries.push_back({address_text(address), host_name(container)});
  }
  std::erase_if(entries, [](const HostEntry& entry) { return entry.address.empty(); });
  return entries;
}

}  // namespace

std::vector<ContainerLink> read_links(const Daemon& daemon, const ContainerConfig& config) {
  const auto refuse_mode = [](const char* mode) {
    throw HttpError(400, fmt::format("conflicting options: {} can't be used with links. This would "
                                     "result in undefined behavior",
                                     mode));
  };
  std::vector<ContainerLink> links;
  for (const auto& text : field<Words>(config.given_host, "Links")) {
    if (config.network_mode.starts_with("container:")) refuse_mode("container type network");
    // Any other network has names of its own.
    if (!is_among(config.network_mode, "bridge host none")) break;
    const auto parts = split(text, ':');
    if (parts.empty()) throw HttpError(500, "empty string specified for links");
    if (parts.size() > 2) throw HttpError(500, "bad format for links: " + text);
    const auto target = daemon.find(parts[0]);
    if (!target)
      throw HttpError(
          400, fmt::format("could not get container for {0}: No such container: {0}", parts[0]));
    if (target->config.network_mode == "host") refuse_mode("host type networking");
    if (target->config.network_mode.starts_with("container:"))
      throw NotModelled("a link to a container that shares another's network");
    const std::string alias(parts.back().substr(parts.back().rfind('/') + 1));
    if (std::ranges::count(links, alias, &ContainerLink::alias) == 0)
      links.push_back({target->id, alias});
  }
  return links;
}

Words shown_links(const Daemon& daemon, const Container& container) {
  Words shown;
  for (const auto& link : live_links(daemon, container))
    shown.push_back(fmt::format("/{}:{}", link.target->config.name, link.name));
  return shown;
}

Words names_with_links(const Daemon& daemon, const Container& container) {
  Words names{'/' + container.config.name};
  for (const auto& other : daemon.containers()) {
    for (const auto& link : live_links(daemon, *other)) {
      if (link.target->id == container.id) names.push_back(link.name);
    }
  }
  std::ranges::sort(names);
  return names;
}

Words link_variables(Daemon& daemon, const Container& container) {
  Words variables;
  if (!container.config.networks.contains("bridge")) return variables;
  for (const auto& [target, alias, name] : live_links(daemon, container)) {
    const auto& config = target->config;
    if (!target->active())
      throw HttpError(
          500, fmt::format("Cannot link to a non running container: /{} AS {}", config.name, name));
    if (!config.networks.contains("bridge"))
      throw HttpError(
          500, fmt::format("Cannot link to /{}, as it does not belong to the default network",
                           config.name));
    const auto prefix = variable_name(alias);
    add_port_variables(prefix, bridge_address(daemon, *target),
                       {config.exposed.begin(), config.exposed.end()}, variables);
    variables.push_back(fmt::format("{}_NAME={}", prefix, name));
    for (const auto& variable : config.environment) {
      if (contains(variable, "=") && !variable.starts_with("HOME=") &&
          !variable.starts_with("PATH="))
        variables.push_back(fmt::format("{}_ENV_{}", prefix, variable));
    }
  }
  return variables;
}

void write_hosts_file(Daemon& daemon, const Container& container) {
  if (container.config.extra_hosts.empty() && container.config.links.empty()) return;
  auto& tree = container.guest.kernel().tree();
  const auto place = tree.locate(hosts_file, {}, guest::Follow::no);
  if (!place || place->mount != nullptr) return;
  const auto node = tree.add(*place, guest::FileType::regular, 0644, {});
  node->from_image = true;  // So it is no work of the client's.
  for (const auto& [address, names] : host_entries(daemon, container))
    node->bytes += fmt::format("{}\t{}\n", address, names);
  tree.count_memory(*node);
}

}  // namespace misfire::docker
