// The kinds of object that discovery lists, and how one object is named.
#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace misfire::vm::kubernetes {

struct Kind {
  std::string_view name;
  std::string_view plural;
  std::string_view group{};
  std::string_view short_name{};
  bool namespaced = true;

  std::string api_version() const { return group.empty() ? "v1" : std::string(group) + "/v1"; }
  // As the server's messages have it: "jobs.batch".
  std::string qualified() const {
    return std::string(plural) + (group.empty() ? "" : ".") + std::string(group);
  }
};

inline constexpr Kind pod_kind{"Pod", "pods", "", "po"};
inline constexpr Kind job_kind{"Job", "jobs", "batch"};
inline constexpr Kind config_map_kind{"ConfigMap", "configmaps", "", "cm"};
inline constexpr Kind secret_kind{"Secret", "secrets"};
inline constexpr Kind event_kind{"Event", "events", "", "ev"};
inline constexpr Kind namespace_kind{"Namespace", "namespaces", "", "ns", false};

// Those that a client can create.
inline constexpr const Kind* stored_kinds[] = {&pod_kind, &job_kind, &config_map_kind,
                                               &secret_kind};
// Listed only so that a client asks for one, and the run can name it.
inline constexpr Kind other_kinds[] = {
    {"Service", "services", "", "svc"},
    {"ServiceAccount", "serviceaccounts", "", "sa"},
    {"PersistentVolumeClaim", "persistentvolumeclaims", "", "pvc"},
    {"Node", "nodes", "", "no", false},
    {"Deployment", "deployments", "apps", "deploy"},
    {"StatefulSet", "statefulsets", "apps", "sts"},
    {"DaemonSet", "daemonsets", "apps", "ds"},
    {"ReplicaSet", "replicasets", "apps", "rs"},
    {"CronJob", "cronjobs", "batch", "cj"},
    {"Ingress", "ingresses", "networking.k8s.io", "ing"},
    {"NetworkPolicy", "networkpolicies", "networking.k8s.io", "netpol"},
};

struct Key {
  const Kind* kind = &pod_kind;
  std::string space{};  // Empty for all namespaces.
  std::string name{};   // Empty for all names.

  // As a fault's `match` and the timeline know it.
  std::string target() const {
    return space == "default" || space.empty() || name.empty() ? name : space + '/' + name;
  }
  bool covers(const Key& other) const {
    return kind == other.kind && (space.empty() || space == other.space) &&
           (name.empty() || name == other.name);
  }

  bool operator==(const Key&) const = default;
  std::strong_ordering operator<=>(const Key& other) const {
    if (kind != other.kind) return kind->name <=> other.kind->name;
    return space != other.space ? space <=> other.space : name <=> other.name;
  }
};

}  // namespace misfire::vm::kubernetes
