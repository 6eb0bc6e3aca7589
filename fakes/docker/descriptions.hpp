// What the daemon says of itself and its containers, through the Engine API or `docker` in a VM.
#pragma once

#include "fakes/docker/api_version.hpp"
#include "fakes/docker/daemon.hpp"
#include "fakes/kit/json_body.hpp"

namespace misfire::docker {

inline constexpr int host_cores = 2;
inline constexpr std::int64_t host_memory = std::int64_t{8} << 30;

// descriptions.cpp
Json details_of(WorldView& world, Daemon& daemon, const Container& container,
                ApiVersion api = old_api);
Json config_of(const Container& container);
Json summary_of(WorldView& world, Daemon& daemon, const Container& container);
// "About a minute"
std::string age_of(WorldView& world, Duration since);
std::string timestamp(WorldView& world, std::optional<Duration> moment);

// inspect_routes.cpp
// Throws HttpError or NotModelled.
void check_filter(const Daemon& daemon, const std::string& name, const Words& values);
bool passes_filter(Daemon& daemon, const Container& container, const std::string& filter,
                   const Words& values);

// system_routes.cpp
Json info_of(Daemon& daemon, ApiVersion api = old_api);
Json version_details(ApiVersion api = old_api);

}  // namespace misfire::docker
