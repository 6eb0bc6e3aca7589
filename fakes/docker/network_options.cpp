// What a container asks of the networks that it is to be on.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/addresses.hpp"
#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

// Six pairs of digits, with the same mark between them all.
bool is_hardware_address(std::string_view text) {
  if (text.size() != 17 || (text[2] != ':' && text[2] != '-')) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i % 3 == 2 ? text[i] != text[2] : std::isxdigit(static_cast<unsigned char>(text[i])) == 0)
      return false;
  }
  return true;
}

void check_endpoint(const EndpointConfig& endpoint, std::string_view preface) {
  if (const auto& text = endpoint.hardware_address; !text.empty() && !is_hardware_address(text))
    throw HttpError(400, fmt::format("{}invalid MAC address {}", preface, text));
  const auto check = [&](const char* kind, const std::string& text, std::optional<bool> of_ipv4) {
    const auto address = read_address(text).value_or(0);
    const bool is_one = address != 0 && address != ipv4(0) &&
                        is_ipv4(address) == of_ipv4.value_or(is_ipv4(address));
    if (text.empty() || is_one) return;
    throw HttpError(400, fmt::format("{}invalid endpoint settings:\ninvalid {} address: {}",
                                     preface, kind, text));
  };
  check("IPv4", endpoint.address, true);
  check("IPv6", endpoint.address6, false);
  for (const auto& text : endpoint.link_local_addresses) check("link-local IP", text, std::nullopt);
}

// The address of the container as a whole is that of its main network.
void take_hardware_address(const std::string& address, ContainerConfig& config) {
  const auto main = config.networks.find(config.network_mode);
  if (address.empty() || main == config.networks.end() || is_among(main->first, "host none"))
    return;
  auto& endpoint = main->second;
  if (!endpoint.hardware_address.empty() && endpoint.hardware_address != address) {
    throw HttpError(400,
                    "the container-wide MAC address must match the endpoint-specific MAC address "
                    "for the main network, or be left empty");
  }
  endpoint.hardware_address = endpoint.shown_hardware_address = address;
  check_endpoint(endpoint, about_network(main->first));
}

}  // namespace

std::string about_network(std::string_view name) {
  return fmt::format("invalid config for network {}: ", name);
}

EndpointConfig read_endpoint(const Json& given, std::string_view preface) {
  const auto fields =
      known_fields(given, "EndpointConfig.",
                   {"Aliases DriverOpts IPAMConfig Links MacAddress",
                    "DNSNames EndpointID Gateway GlobalIPv6Address GlobalIPv6PrefixLen GwPriority "
                    "IPAddress IPPrefixLen IPv6Gateway NetworkID"});
  const auto addresses =
      known_fields_in(fields, "IPAMConfig", {"IPv4Address IPv6Address LinkLocalIPs"});
  const auto hardware_address = field<std::string>(fields, "MacAddress");
  EndpointConfig endpoint{.aliases = field<Words>(fields, "Aliases"),
                          .address = field<std::string>(addresses, "IPv4Address"),
                          .address6 = field<std::string>(addresses, "IPv6Address"),
                          .link_local_addresses = field<Words>(addresses, "LinkLocalIPs"),
                          .hardware_address = hardware_address,
                          .shown_hardware_address = hardware_address,
                          .links = field<Words>(fields, "Links"),
                          .driver_options = field<Labels>(fields, "DriverOpts")};
  check_endpoint(endpoint, preface);
  return endpoint;
}

std::vector<HostEntry> read_extra_hosts(const Words& given) {
  std::vector<HostEntry> entries;
  for (const auto& text : given) {
    const auto colon = text.find(':');
    if (colon == 0 || colon == std::string::npos)
      throw HttpError(400, fmt::format("bad format for add-host: \"{}\"", text));
    auto address = text.substr(colon + 1);
    if (address == "host-gateway") address = address_text(bridge_gateway);
    if (!read_address(std::string(trim(address))))
      throw HttpError(400, fmt::format("invalid IP address in add-host: \"{}\"", address));
    entries.push_back({address, text.substr(0, colon)});
  }
  return entries;
}

void read_networks(const Json& body, const Json& host, ContainerConfig& config) {
  const auto canonical = [](const std::string& name) {
    return name.empty() || name == "default" ? "bridge" : name;
  };
  config.network_mode = canonical(field<std::string>(host, "NetworkMode"));
  config.networks.clear();
  const auto given = known_fields_in(body, "NetworkingConfig", {"EndpointsConfig"});
  for (const auto& [name, endpoint] : field<Json::object_t>(given, "EndpointsConfig"))
    config.networks[canonical(name)] = read_endpoint(endpoint, about_network(name));
  config.networks.try_emplace(config.network_mode);
  if (field<bool>(body, "NetworkDisabled") || config.network_mode.starts_with("container:"))
    config.networks.clear();
  config.extra_hosts = read_extra_hosts(field<Words>(host, "ExtraHosts"));
  take_hardware_address(field<std::string>(body, "MacAddress"), config);
}

}  // namespace misfire::docker
