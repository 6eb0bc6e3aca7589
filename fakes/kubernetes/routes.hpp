// As much of a Kubernetes API server as running commands in pods needs. docs/kubernetes.md lists
// it.
#pragma once

#include "fakes/kubernetes/cluster.hpp"

namespace misfire::vm::kubernetes {

// Returns nothing if the request is not for Kubernetes, or is not modelled.
std::optional<Route> route(Cluster& cluster, const Request& request);

// ---- The rest is for this folder.

// A request that is being served, and what its path names.
struct Call {
  Cluster& cluster;
  Key key;
  ExchangePtr exchange;

  const Request& request() const { return exchange->request(); }
  std::string parameter(std::string_view name) const;
  // The parameters that are not empty, as an object.
  Json options() const;
  bool flag(std::string_view name) const;
  // Throws HttpError for one that is not a number.
  std::optional<std::int64_t> number(std::string_view name) const;
  void reply(int status, const Json& body) const;
};

// The server reads any value but "0" and "false" as true.
bool is_set(const Request& request, std::string_view name);

std::optional<Route> route_discovery(Cluster& cluster, const Request& request,
                                     const std::vector<std::string>& path);

void get_object(const Call& call);
void list_objects(const Call& call);
void create_object(const Call& call);
void patch_object(const Call& call);
void delete_object(const Call& call);
void delete_objects(const Call& call);
void watch_objects(const Call& call);
void read_log(const Call& call);
void exec_in_pod(const Call& call);
void attach_to_pod(const Call& call);
void refuse_spdy(const Call& call);

}  // namespace misfire::vm::kubernetes
