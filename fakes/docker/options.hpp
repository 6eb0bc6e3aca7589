// Reading what a request asks for. Nothing in a body is passed over in silence: each field is
// modelled, or listed as harmless, or makes the run inconclusive.
#pragma once

#include "fakes/docker/container_config.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::docker {

// Throws HttpError unless the request says that it holds JSON, or holds nothing.
Json json_body(const Request& request);

// A client in Go sends every field, and those that it leaves alone as their type's zero.
bool is_unset(const Json& value);

// Each is a list of names with spaces between.
struct KnownFields {
  std::string_view modelled;
  std::string_view harmless = {};  // Fields that act only on what the guest does not have.
};

// The object with its keys as `known` spells them, since Go matches them in any case. Throws
// NotModelled for any other field that is set. `place` is the object's name, as in "HostConfig.".
Json known_fields(const Json& object, std::string_view place, const KnownFields& known);
// Applies `known_fields` to the object in one field, which may be missing.
Json known_fields_in(const Json& parent, const char* name, const KnownFields& known);

bool is_among(std::string_view word, std::string_view words);
// Throws HttpError if there is no such signal.
Signal signal_named(std::string_view given);
// A negative number is no limit.
Duration grace_of(std::int64_t seconds);

// container_options.cpp
// The body of a request to create a container, with only known fields.
Json read_create_body(const Request& request);
ContainerConfig read_container_config(const Json& body, std::string_view name);
// Nothing if `host` names none.
std::optional<RestartPolicy> read_restart_policy(const Json& host);

// resource_limits.cpp
// A new container's `HostConfig`, with the limits that follow from its own. Throws HttpError.
Json with_checked_limits(Json host);
// Those of them that a real guest keeps to.
AskedLimits limits_for_guest(const Json& host);
// Changes the limits and the restart policy of the container `id`. Throws HttpError or NotModelled.
void update_config(ContainerConfig& config, const std::string& id, const Json& body);

// network_options.cpp
// What an error about one of a new container's networks starts with.
std::string about_network(std::string_view name);
// An error's message starts with `preface`.
EndpointConfig read_endpoint(const Json& given, std::string_view preface = {});
// Each is NAME:ADDRESS.
std::vector<HostEntry> read_extra_hosts(const Words& given);
void read_networks(const Json& body, const Json& host, ContainerConfig& config);

// mount_options.cpp
std::vector<MountPoint> read_mounts(const Json& body, const Json& host);

}  // namespace misfire::docker
