// The one place where a plan meets a connection: it counts requests and says which faults apply.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "harness/faults/table.hpp"

namespace misfire {

class WorldView;

// A connection attempt does not say which request it will carry. So a fault that hits one is
// aimed by a dry run: the same run without that fault.
struct ConnectTarget {
  std::size_t attempt = 0;  // Among the attempts on the fault's provider, from 0.
  Duration lead{};          // How long after the attempt before it.
};

using ConnectTargets = std::vector<std::optional<ConnectTarget>>;

class Injector {
 public:
  using Servers = std::function<ServerControl&(std::string_view provider)>;

  Injector(WorldView& world, Ledger& ledger, Servers servers)
      : world_(world), ledger_(ledger), servers_(std::move(servers)) {}

  void arm(Fault fault, std::optional<ConnectTarget> connect_target = std::nullopt);
  // No fault so far applies to a later request.
  void disarm();
  std::vector<std::unique_ptr<Effect>> effects_for(Pipeline& pipeline);
  // With `ahead`, the attempt has not come yet, and will not be seen when it does.
  void inject_at_connect(ServerControl& server, std::size_t attempt, bool ahead);

 private:
  struct Armed {
    Fault fault;
    const FaultKind* kind = nullptr;
    std::size_t index = 0;
    std::optional<ConnectTarget> connect_target;
    int seen = 0;
    Duration window_end{};
    bool spent = false;
  };

  bool applies(Armed& armed, const Call& call);

  WorldView& world_;
  Ledger& ledger_;
  Servers servers_;
  std::list<Armed> armed_;
};

}  // namespace misfire
