// What the server says of itself: its version, its kinds and its OpenAPI documents.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/kubernetes/routes.hpp"
#include "fakes/kubernetes/spelling.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::string_view all_at_once =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
constexpr std::string_view named_groups[] = {"apps", "batch", "networking.k8s.io"};

std::vector<Kind> kinds_in(std::string_view group) {
  std::vector<Kind> kinds{pod_kind,    job_kind,   config_map_kind,
                          secret_kind, event_kind, namespace_kind};
  kinds.insert(kinds.end(), std::begin(other_kinds), std::end(other_kinds));
  std::erase_if(kinds, [&](const Kind& kind) { return kind.group != group; });
  std::ranges::sort(kinds, {}, &Kind::plural);
  return kinds;
}

Json identity_of(const Kind& kind) {
  return {{"group", kind.group}, {"version", "v1"}, {"kind", kind.name}};
}

std::string root_of(std::string_view group) {
  return group.empty() ? "api/v1" : fmt::format("apis/{}/v1", group);
}

Json resources_of(std::string_view group, bool aggregated) {
  auto resources = Json::array();
  for (const auto& kind : kinds_in(group)) {
    auto verbs = split("create delete deletecollection get list patch update watch", ' ');
    if (kind.name == namespace_kind.name) std::erase(verbs, "deletecollection");
    Json resource{{"verbs", verbs}};
    if (!kind.short_name.empty()) resource["shortNames"].push_back(kind.short_name);
    if (is_among(kind.name, "Pod Job Service Deployment StatefulSet DaemonSet ReplicaSet CronJob"))
      resource["categories"].push_back("all");
    resource[aggregated ? "resource" : "name"] = kind.plural;
    resource[aggregated ? "singularResource" : "singularName"] = lowercase(kind.name);
    if (aggregated) {
      resource["responseKind"] = identity_of(kind);
      resource["scope"] = kind.namespaced ? "Namespaced" : "Cluster";
    } else {
      resource["kind"] = kind.name;
      resource["namespaced"] = kind.namespaced;
    }
    resources.push_back(std::move(resource));
  }
  return resources;
}

Json aggregated_list(std::span<const std::string_view> groups) {
  Json list{{"kind", "APIGroupDiscoveryList"}, {"apiVersion", "apidiscovery.k8s.io/v2"}};
  for (const auto group : groups) {
    const Json version{
        {"version", "v1"}, {"freshness", "Current"}, {"resources", resources_of(group, true)}};
    list["items"].push_back(
        {{"metadata", {{"name", group}}}, {"versions", Json::array({version})}});
  }
  return list;
}

Json group_list() {
  Json list{{"kind", "APIGroupList"}, {"apiVersion", "v1"}};
  for (const auto group : named_groups) {
    const Json version{{"groupVersion", fmt::format("{}/v1", group)}, {"version", "v1"}};
    list["groups"].push_back(
        {{"name", group}, {"versions", Json::array({version})}, {"preferredVersion", version}});
  }
  return list;
}

// A document with no schemas. It says only that the server checks fields, so a client need not.
Json open_api_of(std::string_view group) {
  Json document{{"openapi", "3.0.0"}, {"info", {{"title", "Kubernetes"}, {"version", "v1"}}}};
  for (const auto& kind : kinds_in(group)) {
    document["paths"][fmt::format("/{}/{}/{{name}}", root_of(group), kind.plural)]["patch"] = {
        {"x-kubernetes-group-version-kind", identity_of(kind)},
        {"parameters", Json::array({{{"name", "fieldValidation"}, {"in", "query"}}})},
        {"requestBody", {{"content", {{"application/merge-patch+json", Json::object()}}}}}};
  }
  return document;
}

// Null for a path that is no part of discovery.
Json document_at(const std::string& path) {
  if (path == "version") {
    return Json::parse(R"({"major":"1","minor":"34","gitVersion":"v1.34.0","gitCommit":"",
        "gitTreeState":"clean","buildDate":"2025-08-27T00:00:00Z","goVersion":"go1.24",
        "compiler":"gc","platform":"linux/amd64"})");
  }
  if (path == "api") {
    return Json::parse(
        R"({"kind":"APIVersions","versions":["v1"],"serverAddressByClientCIDRs":[]})");
  }
  if (path == "apis") return group_list();
  std::vector<std::string_view> groups(std::begin(named_groups), std::end(named_groups));
  groups.emplace_back();
  Json index;
  for (const auto group : groups) {
    const auto root = root_of(group);
    if (path == "openapi/v3/" + root) return open_api_of(group);
    if (path == "openapi/v3") index["paths"][root]["serverRelativeURL"] = "/openapi/v3/" + root;
    if (path != root) continue;
    return {{"kind", "APIResourceList"},
            {"groupVersion", root.substr(root.find('/') + 1)},
            {"resources", resources_of(group, false)}};
  }
  return index;
}

std::optional<Response> discovery_reply(const std::string& path, std::string_view accepted) {
  if ((path == "api" || path == "apis") && contains(accepted, all_at_once)) {
    constexpr std::string_view core[] = {""};
    return Response{200,
                    {{"Content-Type", std::string(all_at_once)}},
                    to_wire(path == "api" ? aggregated_list(core) : aggregated_list(named_groups))};
  }
  // In protobuf, no bytes are a document with nothing in it.
  if (path == "openapi/v2" && contains(accepted, "protobuf"))
    return Response{200, {{"Content-Type", "application/octet-stream"}}};
  const auto document = document_at(path);
  return document.is_null() ? std::nullopt : std::optional(json_response(200, document));
}

}  // namespace

std::optional<Route> route_discovery(Cluster& cluster, const Request& request,
                                     const std::vector<std::string>& path) {
  if (request.method != "GET") return std::nullopt;
  const auto joined = fmt::format("{}", fmt::join(path, "/"));
  auto reply = discovery_reply(joined, request.header("accept"));
  if (!reply) return std::nullopt;
  auto route = cluster.context().fleet.route(operation::discover);
  route.serve = [&cluster, is_schema = joined.starts_with("openapi/"),
                 reply = std::move(*reply)](const ExchangePtr& exchange) {
    if (is_schema) cluster.stop_assuming_pods();
    exchange->reply(reply);
  };
  return route;
}

}  // namespace misfire::vm::kubernetes
