#include "fakes/kubernetes/settings.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/base/files.hpp"

namespace misfire::vm::kubernetes {

Shape settings_shape() {
  using namespace shape;
  const auto pod = object({
      text().as_required("name", "the pod's name"),
      text().as("namespace", "its namespace; default by default"),
      text().as("image", "its image"),
      map(text()).as("labels", "its labels"),
      text().as("logs", "what it has printed so far"),
  });
  return object({list(pod).as("pods", "the only pods at the start; by default any name exists"),
                 duration().as("pod_startup", "how long a new pod is Pending; no time by default")})
      .as("kubernetes", "the Kubernetes cluster");
}

Settings read_settings(const Document& document, const Tree& world) {
  const auto& given = part(world, "kubernetes");
  Settings settings{.pod_startup = read_duration(given, "pod_startup")};
  if (given.contains("pods")) settings.pods.emplace();
  std::set<std::pair<std::string, std::string>> names;
  for (const auto& pod : part(given, "pods")) {
    PodSeed seed{pod.value("name", "")};
    seed.space = pod.value("namespace", seed.space);
    seed.image = pod.value("image", seed.image);
    seed.labels = pod.value("labels", seed.labels);
    if (pod.contains("logs")) seed.logs = pod.value("logs", "");
    if (!names.emplace(seed.space, seed.name).second) {
      document.fail(child_path("world.kubernetes.pods", names.size()) + ".name",
                    "another pod has this name");
    }
    settings.pods->push_back(std::move(seed));
  }
  return settings;
}

Fields configure(const std::string& address, const std::string& folder) {
  const auto path = folder + "/kubeconfig";
  // The Node client takes an http:// server only if it is told not to verify TLS.
  write_file(path, fmt::format(R"(apiVersion: v1
kind: Config
current-context: misfire
clusters:
- name: misfire
  cluster: {{server: "{}", insecure-skip-tls-verify: true}}
users:
- name: misfire
  user: {{}}
contexts:
- name: misfire
  context: {{cluster: misfire, user: misfire, namespace: default}}
)",
                               address));
  // With a discovery cache from an earlier run, kubectl would send other requests.
  return {{"KUBECONFIG", path}, {"KUBECACHEDIR", folder + "/kube-cache"}};
}

}  // namespace misfire::vm::kubernetes
