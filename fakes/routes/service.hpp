// The state behind a scenario's own routes. It has no I/O.
//
// All of it outlasts a restart, as it would in a database.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "fakes/guest/process.hpp"
#include "fakes/routes/spec.hpp"
#include "fakes/routes/turns.hpp"
#include "harness/provider/provider.hpp"
#include "harness/sim/random.hpp"

namespace misfire::routes {

// A resource that exists.
struct Instance {
  std::string kind;
  std::string id;
  Data created;     // The body of the request that made it.
  Duration born{};  // The instance's age counts from here. A slowdown makes this later.
  ResourceId resource{};
  std::map<std::string, std::size_t> drained{};  // By feed.
  Data current = created;                        // With what routes have set since.
  Data shown_id = id;                            // As JSON gives it.
  const Guest* guest = nullptr;                  // Once a route has needed it.
};

// The work that one request started, which its repeats share.
struct Job {
  const Reply& reply;
  Data values;
  ProcessPtr process;
  bool awaited = true;    // The reply says that the work is done.
  bool in_guest = false;  // The process is the request's own command.
  bool lost = false;      // The service died under it.
};

using JobPtr = std::shared_ptr<Job>;

class Service {
 public:
  Service(WorldView& world, const GuestSpec& guests);

  // The status that every request gets once the service has been killed.
  std::optional<int> dead_status() const { return dead_status_; }
  // Where the work of a route that runs no command is played.
  const Guest& script_guest() const { return script_guest_; }
  Addresses& addresses() { return addresses_; }
  const std::string& boot() const { return boot_; }
  const std::list<Instance>& instances() const { return instances_; }

  Instance* find(std::string_view kind, std::string_view id);
  // An empty `id` asks for a fresh one. Throws HttpError 409 for one that is taken.
  Instance& create(const RouteSpec& route, const std::string& id, const Data& body);
  void remove(const Instance& instance, Cause cause);
  // The resource's guest, or else the service's own.
  const Guest& guest_of(Instance* instance);
  Turns& turns(const RouteSpec& route, const Instance* instance);
  // The age of the resource, or else of the run.
  Duration age(const Instance* instance) const;
  // How many records of a feed destructive reads have taken.
  std::size_t& drained(const std::string& feed, Instance* instance);

  // An empty `key` is none.
  JobPtr job_for(const RouteSpec& route, std::string_view key) const;
  void add(const RouteSpec& route, std::string_view key, const JobPtr& job);

  void reboot();
  void forget();
  bool kill(Kill::Then then);

 private:
  std::string fresh_id(IdFormat format);
  void end_guest(const Guest* guest, Cause cause);

  WorldView& world_;
  GuestSpec no_files_or_rules_;
  Guest script_guest_{world_, no_files_or_rules_, {provider_name}};
  const GuestSpec& guest_spec_;
  std::list<Guest> guests_;  // One that has ended stays, since its processes take a step to die.
  const Guest* own_guest_ = nullptr;
  Addresses addresses_{world_};
  Random random_;
  std::string boot_;
  std::optional<int> dead_status_;
  std::list<Instance> instances_;
  std::map<std::string, std::size_t> drained_;
  std::list<JobPtr> running_;
  std::map<std::pair<std::string, std::string>, JobPtr> keyed_;
  std::map<std::pair<std::string, std::string>, Turns> turns_;
};

}  // namespace misfire::routes
