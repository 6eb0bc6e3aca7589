// One run's clock, providers, faults and ledger. Worlds share nothing, so they run side by side.
#pragma once

#include <list>
#include <optional>
#include <string>

#include "harness/faults/injector.hpp"
#include "harness/history/ledger.hpp"
#include "harness/provider/world_view.hpp"
#include "harness/sim/link.hpp"
#include "harness/world/server.hpp"

namespace misfire {

class World final : public WorldView, public Network {
 public:
  World(const Providers& providers, Plan plan, const Conditions& conditions,
        ConnectTargets connect_targets = {});
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override;

  Ledger& ledger() { return ledger_; }
  Injector& injector() { return injector_; }
  std::list<Server>& servers() { return servers_; }
  // Throws InputError if there is no such provider.
  Server& server(std::string_view provider);

  std::shared_ptr<Link> connect(std::string_view provider, LinkEnd& client) override;

  void note_traffic() { last_traffic_ = now(); }
  // How many pieces the fakes have sent since the client last sent anything.
  std::size_t& sent_in_a_row() { return sent_in_a_row_; }
  Duration last_traffic() const { return last_traffic_; }
  // The replies that the client has yet to get, as a phrase. Empty if there are none.
  std::string awaited_replies();
  // Told of each mark that the client makes, if it is set before the run. See `read_mark`.
  std::function<void(std::string_view)>& on_mark() { return on_mark_; }
  // Closes the ledger on the client's end.
  void end(Ending ending, std::string end_reason);

 private:
  Ledger ledger_;
  Injector injector_;
  std::list<Server> servers_;
  Duration last_traffic_ = now();
  std::size_t sent_in_a_row_ = 0;
  std::function<void(std::string_view)> on_mark_;
};

}  // namespace misfire
