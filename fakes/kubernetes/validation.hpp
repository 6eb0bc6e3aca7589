// What the API server refuses in an object whose defaults are filled in.
#pragma once

#include "fakes/kubernetes/place.hpp"

namespace misfire::vm::kubernetes {

void check_object(const Kind& kind, const Place& object);
// What a patch may not change, apart from a spec.
void check_change(const Json& before, const Place& after);

// ---- Their parts.

void check_labels(const Place& labels);
void check_pod_spec(const Place& spec);
// The fields of a pod's spec that say where it may run.
void check_scheduling(const Place& spec);
void check_container(const Place& container, const std::set<std::string>& volumes);
// Of a pod or of a container.
void check_security(const Place& context);

}  // namespace misfire::vm::kubernetes
