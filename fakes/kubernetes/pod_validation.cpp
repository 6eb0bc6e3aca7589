// What the API server refuses in a pod's spec, outside any one container.
#include <fmt/format.h>

#include "fakes/kubernetes/validation.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

void check_files(const Place& source, const char* name_field) {
  if (!source) return;
  source[name_field].required();
  source["defaultMode"].between(0, 0777);
  for (const auto& item : source["items"].items()) {
    item["key"].required();
    const auto path = item["path"];
    path.required()
        .spelt_as(spelling::inner_path)
        .demand(!path.text().starts_with(".."), "must not start with '..'");
    item["mode"].between(0, 0777);
  }
}

// Returns the names of those that are valid.
std::set<std::string> check_volumes(const Place& volumes) {
  std::set<std::string> names;
  for (const auto& volume : volumes.items()) {
    const auto flaws_before = volume.flaw_count();
    const auto name = volume["name"].required().spelt_as(spelling::dns_label);
    if (names.contains(name.text())) name.refuse(Flaw::duplicate);
    volume.at_most_one_of("emptyDir secret configMap");
    check_files(volume["secret"], "secretName");
    check_files(volume["configMap"], "name");
    if (const auto size = volume["emptyDir.sizeLimit"]; size.text().starts_with('-'))
      size.refuse(Flaw::forbidden, "must not be negative");
    if (volume.flaw_count() == flaws_before) names.insert(name.text());
  }
  return names;
}

void check_host_ports(const Place& spec) {
  std::set<std::string> taken;
  for (const auto& container : spec["containers"].items()) {
    for (const auto& port : container["ports"].items()) {
      const auto number = port["hostPort"];
      if (!number) continue;
      number
          .holding(fmt::format("{}/{}/{}", port["protocol"].text(), port["hostIP"].text(),
                               number.number()))
          .unique_among(taken);
      number.demand(!spec["hostNetwork"] || number.number() == port["containerPort"].number(),
                    "must be the container's port on the host's network");
    }
  }
}

// A pod that shares a part of the host cannot change the kernel's settings that have these
// prefixes.
void check_shared_with_host(const Place& shared, const Place& spec, std::string_view prefixes) {
  if (!shared) return;
  if (spec["hostUsers"].value() == false)
    shared.refuse(Flaw::forbidden, "it needs the host's users");
  for (const auto& setting : spec["securityContext.sysctls"].items()) {
    const auto name = setting["name"];
    for (const auto prefix : split(prefixes, ' '))
      name.demand(!replace_all(name.text(), "/", ".").starts_with(prefix), "is the host's setting");
  }
}

void check_host_names(const Place& spec) {
  spec["hostname"].spelt_as(spelling::dns_label);
  spec["subdomain"].spelt_as(spelling::dns_label);
  spec["dnsPolicy"].one_of("ClusterFirstWithHostNet ClusterFirst Default None");
  const auto dns = spec["dnsConfig"];
  if (spec["dnsPolicy"].text() == "None" && dns.required()) dns["nameservers"].required();
  dns["nameservers"].demand(dns["nameservers"].value().size() <= 3, "must be at most 3");
  dns["searches"].demand(dns["searches"].value().size() <= 32, "must be at most 32");
  for (const auto& domain : dns["searches"].items()) domain.spelt_as(spelling::search_domain);
  for (const auto& server : dns["nameservers"].items()) server.spelt_as(spelling::ip_address);
  for (const auto& option : dns["options"].items())
    option.holding(option["name"].value()).required();
  for (const auto& alias : spec["hostAliases"].items()) {
    alias["ip"].holding(alias["ip"].text()).spelt_as(spelling::ip_address);
    for (const auto& name : alias["hostnames"].items()) name.spelt_as(spelling::dns_subdomain);
  }
}

}  // namespace

void check_pod_spec(const Place& spec) {
  const auto volumes = check_volumes(spec["volumes"]);
  spec["containers"].required();
  std::set<std::string> names;
  for (const char* list : {"containers", "initContainers"}) {
    for (const auto& container : spec[list].items()) {
      check_container(container, volumes);
      container["name"].unique_among(names);
    }
  }
  for (const auto& container : spec["initContainers"].items()) {
    for (const char* probe : {"livenessProbe", "readinessProbe", "startupProbe"}) {
      if (container[probe]) container[probe].refuse(Flaw::forbidden, "an init container has none");
    }
  }
  spec["restartPolicy"].one_of("Always OnFailure Never");
  spec["activeDeadlineSeconds"].between(1, INT32_MAX);
  for (const char* name :
       {"serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"})
    spec[name].spelt_as(spelling::dns_subdomain);
  if (spec["os"]) spec["os"].holding(spec["os.name"].required().value()).one_of("linux windows");
  if (spec["os.name"].text() == "windows") throw NotModelled("a pod for Windows");
  check_shared_with_host(spec["hostNetwork"], spec, "net.");
  check_shared_with_host(spec["hostIPC"], spec, "kernel.shm kernel.msg kernel.sem fs.mqueue.");
  check_host_ports(spec);
  check_host_names(spec);
  check_security(spec["securityContext"]);
  check_scheduling(spec);
}

}  // namespace misfire::vm::kubernetes
