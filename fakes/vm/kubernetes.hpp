// As much of a Kubernetes API server as an exec needs. A pod is a VM with one container.
#pragma once

#include <optional>

#include "fakes/kit/json_body.hpp"
#include "fakes/vm/fleet.hpp"

namespace misfire::vm::kubernetes {

// Nothing if the request is for another protocol.
std::optional<Route> route(Fleet& fleet, const Request& request);

// The Status object of an error.
Json failure(int status, std::string_view message);

// Writes a kubeconfig in `folder`, and returns the variables that lead clients to it.
Fields configure(const std::string& address, const std::string& folder);

}  // namespace misfire::vm::kubernetes
