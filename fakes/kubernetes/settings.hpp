// What a scenario says of the cluster, and how a client finds it.
#pragma once

#include <map>
#include <optional>

#include "fakes/kit/shape.hpp"
#include "harness/provider/message.hpp"

namespace misfire::vm::kubernetes {

struct PodSeed {
  std::string name;
  std::string space = "default";
  std::string image = "busybox";
  std::map<std::string, std::string> labels{};
  std::optional<std::string> logs{};  // Without it, placeholder text.
};

struct Settings {
  std::optional<std::vector<PodSeed>> pods{};  // Without it, any name may exist.
  Duration pod_startup{};
};

// The shape and the reader of a scenario's `world.kubernetes`.
Shape settings_shape();
Settings read_settings(const Document& document, const Tree& world);

// Writes a kubeconfig in `folder`, and returns the variables that lead clients to it.
Fields configure(const std::string& address, const std::string& folder);

}  // namespace misfire::vm::kubernetes
