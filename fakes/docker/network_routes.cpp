// Networks: create, inspect, list, connect, disconnect, remove and prune.
#include <fmt/format.h>

#include "fakes/docker/filters.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

std::string with_prefix(IpAddress address, const std::optional<AddressPool>& pool) {
  return address == 0 ? "" : Subnet{address, pool->subnet.bits}.text();
}

Json members_of(const Context& context, const Network& network) {
  auto members = Json::object();
  for (const auto& [id, member] : network.members) {
    members[id] = {{"Name", context.daemon.get(id)->config.name},
                   {"EndpointID", context.exchange->world().record().issue(member.endpoint_id)},
                   {"MacAddress", member.hardware_address},
                   {"IPv4Address", with_prefix(member.address, network.pool)},
                   {"IPv6Address", with_prefix(member.address6, network.pool6)}};
  }
  return members;
}

Json network_details(const Context& context, const Network& network, Json members) {
  auto& record = context.exchange->world().record();
  Json pools;
  for (const auto& pool : {network.pool, network.pool6}) {
    if (pool && !pool->given.is_null()) pools.push_back(pool->given);
  }
  if (const auto& pool = network.pool; pool && pool->given.is_null())
    pools.push_back(
        Json{{"Subnet", pool->subnet.text()}, {"Gateway", address_text(pool->gateway)}});
  return {{"Name", network.name},
          {"Id", record.issue(network.id)},
          {"Created", record.issue(rfc3339_nano(network.created))},
          {"Scope", "local"},
          {"Driver", network.driver},
          {"EnableIPv6", network.uses_ipv6},
          {"IPAM", {{"Driver", "default"}, {"Options", nullptr}, {"Config", pools}}},
          {"Internal", network.internal},
          {"Attachable", network.attachable},
          {"Ingress", false},
          {"ConfigFrom", {{"Network", ""}}},
          {"ConfigOnly", false},
          {"Containers", std::move(members)},
          {"Options", network.options},
          {"Labels", network.labels}};
}

void check_network_driver(const std::string& driver) {
  if (driver.empty() || driver == "bridge") return;
  if (is_among(driver, "host null"))
    throw HttpError(403, fmt::format("only one instance of \"{}\" network is allowed", driver));
  throw NotModelled("the network driver " + driver);
}

void read_pools(const Json& body, ApiVersion api, Network& network) {
  const auto given = known_fields_in(body, "IPAM", {"Config Driver"});
  const auto driver = field<std::string>(given, "Driver");
  if (!driver.empty() && driver != "default") throw NotModelled("the address driver " + driver);
  for (const auto& entry : field<Json::array_t>(given, "Config")) {
    if (api.is_old() && is_unset(entry)) continue;
    auto pool = AddressPool::read(entry, /*must_be_masked=*/!api.is_old());
    auto& place = is_ipv4(pool.subnet.first) ? network.pool : network.pool6;
    if (place) throw NotModelled("a network with several subnets of one family");
    place = std::move(pool);
  }
  // Only newer daemons have a pool to take one from.
  if (network.uses_ipv6 && !network.pool6)
    throw NotModelled("IPv6 on a network with no subnet for it");
}

}  // namespace

void create_network(const Context& context) {
  const auto body = known_fields(json_body(context.request), "",
                                 {"Attachable Driver EnableIPv6 IPAM Internal Labels Name Options",
                                  "CheckDuplicate EnableIPv4 Scope abortSignal"});
  check_network_driver(field<std::string>(body, "Driver"));
  Network network{.name = field<std::string>(body, "Name"),
                  .uses_ipv6 = field<bool>(body, "EnableIPv6"),
                  .internal = field<bool>(body, "Internal"),
                  .attachable = field<bool>(body, "Attachable"),
                  .labels = field<Labels>(body, "Labels"),
                  .options = field<Labels>(body, "Options")};
  read_pools(body, context.api, network);
  const auto made = context.daemon.networks().create(std::move(network));
  send(*context.exchange, json_reply(201, {{"Id", made->id}, {"Warning", ""}}));
}

void inspect_network(const Context& context) {
  const auto network = context.daemon.networks().get(context.id);
  send(*context.exchange,
       json_reply(200, network_details(context, *network, members_of(context, *network))));
}

void list_networks(const Context& context) {
  const auto filters = Filters::read(context.request, "dangling driver id label name scope type");
  auto list = Json::array();
  for (const auto& network : context.daemon.networks().all()) {
    const bool own = network->is_predefined();
    if (filters.passes_flag("dangling", !own && network->members.empty()) &&
        filters.passes_exactly("driver", network->driver) &&
        filters.passes_pattern("id", network->id) &&
        filters.passes_pattern("name", network->name) && filters.passes_labels(network->labels) &&
        filters.passes_exactly("scope", "local") &&
        filters.passes_exactly("type", own ? "builtin" : "custom")) {
      list.push_back(network_details(context, *network, Json::object()));
    }
  }
  send(*context.exchange, json_reply(200, list));
}

void connect_network(const Context& context) {
  const auto body =
      known_fields(json_body(context.request), "", {"Container EndpointConfig", "abortSignal"});
  auto endpoint = read_endpoint(field<Json>(body, "EndpointConfig"));
  // The daemon shows this one, but does not use it.
  endpoint.hardware_address.clear();
  context.daemon.connect(*context.daemon.get(field<std::string>(body, "Container")), context.id,
                         endpoint);
  send(*context.exchange, head(200));
}

void disconnect_network(const Context& context) {
  const auto body =
      known_fields(json_body(context.request), "", {"Container", "Force abortSignal"});
  context.daemon.disconnect(*context.daemon.get(field<std::string>(body, "Container")), context.id);
  send(*context.exchange, head(200));
}

void remove_network(const Context& context) {
  auto& networks = context.daemon.networks();
  networks.remove(networks.get(context.id));
  send(*context.exchange, head(204));
}

void prune_networks(const Context& context) {
  const auto filters = Filters::read(context.request, "label label! until");
  auto& networks = context.daemon.networks();
  Json names;
  for (const auto& network : std::vector(networks.all())) {
    if (network->is_predefined() || !network->members.empty() ||
        !filters.lets_prune(network->labels, network->created, context.exchange->world().now())) {
      continue;
    }
    names.push_back(network->name);
    networks.remove(network);
  }
  send(*context.exchange, json_reply(200, {{"NetworksDeleted", names}}));
}

}  // namespace misfire::docker
