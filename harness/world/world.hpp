// One run's clock, providers, faults and ledger. Worlds share nothing, so they run side by side.
#pragma once

#include <list>
#include <optional>
#include <string>

#include "harness/faults/injector.hpp"
#include "harness/history/ledger.hpp"
#include "harness/sim/link.hpp"
#include "harness/world/server.hpp"

namespace misfire {

inline constexpr std::size_t run_data_limit = std::size_t{128} << 20;

class World final : public Network {
 public:
  World(const Providers& providers, Plan plan, std::uint64_t seed, Aims aims = {});
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override;

  Scheduler& scheduler() { return scheduler_; }
  Duration now() const { return scheduler_.now(); }
  std::uint64_t seed() const { return seed_; }
  Ledger& ledger() { return ledger_; }
  Injector& injector() { return injector_; }
  std::list<Server>& servers() { return servers_; }
  // Throws InputError if there is no such provider.
  Server& server(std::string_view provider);

  std::shared_ptr<Link> connect(std::string_view provider, LinkEnd& client) override;

  Stamp stamp() { return {now(), ++records_}; }
  void note(std::string_view actor, std::string text);
  // Marks an id, a name or a time as one that may differ between runs, and returns it.
  std::string issue(std::string id);
  int next_pid();
  // Says why this run proves nothing.
  void mark_inconclusive(std::string reason);

  // The ledger keeps requests, replies and output, so a run may have only so much of them.
  void count_data(std::size_t bytes) { data_ += bytes; }
  bool has_too_much_data() const { return data_ > run_data_limit; }

  void note_traffic() { last_traffic_ = now(); }
  Duration last_traffic() const { return last_traffic_; }
  // The replies that the client has yet to get, as a phrase. Empty if there are none.
  std::string awaited_replies();
  // Closes the ledger on the client's end.
  void end(Ending ending, std::string last_words);

 private:
  Scheduler scheduler_;
  Ledger ledger_;
  Injector injector_;
  std::list<Server> servers_;
  std::uint64_t seed_;
  std::uint64_t records_ = 0;
  std::size_t data_ = 0;
  int last_pid_ = 100;
  Duration last_traffic_{};
};

}  // namespace misfire
