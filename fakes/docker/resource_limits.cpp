// Limits on memory, CPU and I/O. Few of them act on a guest, but the daemon checks and shows all.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/options.hpp"

namespace misfire::docker {
namespace {

std::int64_t limit_in(const Json& host, const char* name) {
  return field<std::int64_t>(host, name);
}

void check_limits(const Json& host) {
  constexpr std::int64_t least_memory = 6 << 20;
  const auto memory = limit_in(host, "Memory");
  const auto swap = limit_in(host, "MemorySwap");
  const auto reserved = limit_in(host, "MemoryReservation");
  const auto refuse_if = [](bool is_wrong, const char* why) {
    if (is_wrong) throw HttpError(400, why);
  };
  refuse_if(memory != 0 && memory < least_memory, "Minimum memory limit allowed is 6MB");
  refuse_if(swap > 0 && swap < memory,
            "Minimum memoryswap limit should be larger than memory limit, see usage");
  refuse_if(reserved > 0 && reserved < least_memory, "Minimum memory reservation allowed is 6MB");
  refuse_if(memory > 0 && memory < reserved,
            "Minimum memory limit can not be less than memory reservation limit, see usage");
  const bool has_cpus = limit_in(host, "NanoCpus") > 0;
  refuse_if(has_cpus && limit_in(host, "CpuPeriod") > 0,
            "Conflicting options: Nano CPUs and CPU Period cannot both be set");
  refuse_if(has_cpus && limit_in(host, "CpuQuota") > 0,
            "Conflicting options: Nano CPUs and CPU Quota cannot both be set");
}

std::optional<std::string> conflict_of_limits(const Json& old, const Json& asked) {
  for (const auto& [key, name] :
       {std::pair{"CpuPeriod", "CPU Period"}, {"CpuQuota", "CPU Quota"}}) {
    constexpr const char* conflict =
        "Conflicting options: {} cannot be updated as {} has already been set";
    if (limit_in(asked, "NanoCpus") > 0 && limit_in(old, key) > 0)
      return fmt::format(conflict, "Nano CPUs", name);
    if (limit_in(asked, key) > 0 && limit_in(old, "NanoCpus") > 0)
      return fmt::format(conflict, name, "NanoCPUs");
  }
  // So a container that has no limit cannot be given one for its memory alone.
  const auto memory = limit_in(asked, "Memory");
  if (memory == 0 || memory <= limit_in(old, "MemorySwap") || limit_in(asked, "MemorySwap") != 0)
    return std::nullopt;
  return "Memory limit should be smaller than already set memoryswap limit, update the memoryswap "
         "at the same time";
}

}  // namespace

AskedLimits limits_for_guest(const Json& host) {
  static const std::map<std::string, int> resources{{"cpu", RLIMIT_CPU},
                                                    {"data", RLIMIT_DATA},
                                                    {"fsize", RLIMIT_FSIZE},
                                                    {"stack", RLIMIT_STACK},
                                                    {"nofile", RLIMIT_NOFILE}};
  AskedLimits limits;
  if (const auto pids = limit_in(host, "PidsLimit"); pids > 0) limits.threads = pids;
  for (const auto& given : field<Json>(host, "Ulimits")) {
    const auto resource = resources.find(field<std::string>(given, "Name"));
    if (resource == resources.end()) continue;
    limits.resources[resource->second] = {static_cast<rlim_t>(limit_in(given, "Soft")),
                                          static_cast<rlim_t>(limit_in(given, "Hard"))};
  }
  return limits;
}

Json with_checked_limits(Json host) {
  check_limits(host);
  const auto memory = limit_in(host, "Memory");
  const auto swap = limit_in(host, "MemorySwap");
  if (memory == 0 && swap > 0) {
    throw HttpError(
        400, "You should always set the Memory limit when using Memoryswap limit, see usage");
  }
  if (memory > 0 && swap == 0) host["MemorySwap"] = 2 * std::min(memory, INT64_MAX / 2);
  return host;
}

void update_config(ContainerConfig& config, const std::string& id, const Json& body) {
  auto asked = known_fields(
      body, "",
      {"BlkioWeight CpuPeriod CpuQuota CpuRealtimePeriod CpuRealtimeRuntime CpuShares CpusetCpus "
       "CpusetMems Memory MemoryReservation MemorySwap NanoCpus PidsLimit RestartPolicy"});
  check_limits(asked);
  const auto policy = read_restart_policy(asked);
  auto conflict = conflict_of_limits(config.given_host, asked);
  if (!conflict && policy && policy->name != "no" && config.auto_remove)
    conflict = "Restart policy cannot be updated because AutoRemove is enabled for the container";
  if (conflict) throw HttpError(409, fmt::format("Cannot update container {}: {}", id, *conflict));
  if (policy) config.restart_policy = *policy;
  // Zero leaves a limit as it is, but takes away that on processes.
  if (asked["PidsLimit"].is_number())
    config.given_host["PidsLimit"] = std::max<std::int64_t>(limit_in(asked, "PidsLimit"), 0);
  for (const auto* done : {"PidsLimit", "RestartPolicy"}) asked.erase(done);
  for (const auto& [name, value] : asked.items()) {
    if (!is_unset(value)) config.given_host[name] = value;
  }
}

}  // namespace misfire::docker
