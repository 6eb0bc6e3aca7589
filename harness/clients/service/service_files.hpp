// Turns what a service writes to real files into the facts of a guest's files.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>

#include "harness/clients/bridge/proxy.hpp"
#include "harness/clients/files/view.hpp"
#include "harness/clients/service/service_instance.hpp"
#include "harness/world/world.hpp"

namespace misfire {

class ServiceFiles {
 public:
  ServiceFiles(World& world, const ServiceInstance& instance, const Proxy& proxy, files::View& view)
      : world_(world), instance_(instance), proxy_(proxy), view_(view) {}

  // For a file that is being opened for writing. With no `line`, the server itself did that.
  // `kept` is its size if it is to be appended to.
  void watch(GuestId guest, const std::string& path, std::optional<std::uint64_t> kept,
             std::optional<ExecutionId> line);
  // For the files that the server opened as it started. Only later changes count.
  void watch_what_is_open(GuestId guest);
  // Records what has changed. Call it whenever the service is idle, since it may remove a file
  // later.
  void look();
  void forget() { files_.clear(); }
  // Returns the text with this run's own paths taken out.
  std::string portable(std::string text) const;

 private:
  struct Watched {
    GuestId guest{};
    std::optional<ExecutionId> line{};
    bool appends = false;
    std::uint64_t size = 0;
    std::optional<statx_timestamp> changed{};
  };

  // Returns whether it is still there.
  bool look_at(const std::string& path, Watched& file);
  ExecutionId own_work(GuestId guest);

  World& world_;
  const ServiceInstance& instance_;
  const Proxy& proxy_;
  files::View& view_;
  std::map<std::string, Watched> files_;
  std::size_t requests_seen_ = 0;
  std::string last_request_for_work_ = "the server's own work";
};

}  // namespace misfire
