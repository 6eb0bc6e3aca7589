// How the kubelet turns a container's spec into a command, its environment and its user.
#pragma once

#include <map>
#include <stdexcept>

#include "fakes/guest/guest.hpp"
#include "fakes/kubernetes/store.hpp"

namespace misfire::vm::kubernetes {

// A ConfigMap or Secret that a container needs is not there. The container waits for it.
class MissingInput : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

using Entries = std::map<std::string, std::string>;

// What a ConfigMap or Secret holds. Throws MissingInput, unless it is `optional`.
Entries entries_of(const Store& store, const Key& key, bool optional);

// Throws MissingInput or NotModelled.
LaunchSpec launch_of(const Store& store, const Json& pod, const Json& container);
// The command of a pod's first container, as far as that is known before it starts.
LaunchSpec main_launch_of(const Json& pod_spec);
bool seems_endless(const Json& pod_spec);

// With no command in the spec, the image's own is run. This says what that does.
void assume_image_command(LaunchSpec& launch, const Guest& guest, const Json& pod,
                          const Json& container);
// Whether the command only keeps the container up, for other commands that are run there.
bool only_waits(const LaunchSpec& launch, const Guest& guest);

}  // namespace misfire::vm::kubernetes
