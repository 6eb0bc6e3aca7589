// The state of one HTTP sandbox and its rules, after Blaxel's sandbox API. It has no I/O.
//
// There is no idempotency key. A name stops a second start only while the first is running, and
// the table of processes does not survive a crash, although the processes do.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fakes/blaxel/entry.hpp"
#include "fakes/guest/guest.hpp"
#include "harness/provider/provider.hpp"
#include "harness/sim/random.hpp"

namespace misfire::blaxel {

inline constexpr std::string_view provider_name = "sandbox";

inline constexpr Duration port_poll_interval = std::chrono::milliseconds(200);

// How long a command takes to open a port, by its number. Nothing if it never does.
using PortDelays = std::map<int, std::optional<Duration>>;

class Sandbox {
 public:
  Sandbox(WorldView& world, const GuestSpec& spec, const PortDelays& ports, std::string name = {});

  const Guest& guest() const { return guest_; }
  const std::vector<EntryPtr>& entries() const { return entries_; }
  Duration started() const { return started_; }
  int upgrades() const { return upgrades_; }
  // What the gateway answers once the sandbox behind it has been killed or removed.
  std::optional<int> dead_status() const { return dead_status_; }

  // How long after its start a command is seen to have opened all of these. Nothing for never.
  std::optional<Duration> time_to_open(const std::vector<int>& ports) const;

  // By pid if it is a number, and otherwise the newest with that name.
  EntryPtr find(std::string_view identifier) const;
  // Throws HttpError if a running process has the name.
  void check_name(const std::string& name) const;
  EntryPtr add(ExecRequest request, ProcessPtr process);

  // For a reply that lasts. What it does to one that has ended is harmless.
  void on_death(std::function<void(Cause)> action) { on_death_.push_back(std::move(action)); }

  void go_down();
  void come_up(const Restart& restart);
  void forget();
  bool kill(Kill::Then then);
  // On the client's orders.
  void remove();

  guest::Environment environment;  // For every command.

 private:
  void end_everything(Cause cause);

  WorldView& world_;
  const GuestSpec& spec_;
  const PortDelays& ports_;
  std::string name_;  // Empty for the one that needs no control plane.
  Guest guest_;
  Random random_;
  std::vector<EntryPtr> entries_;
  std::map<std::string, EntryPtr> by_identifier_;
  std::vector<EntryPtr> ever_started_;  // Includes processes that the table has lost.
  std::vector<std::function<void(Cause)>> on_death_;
  Duration started_ = world_.conditions().start - std::chrono::hours(1);
  int upgrades_ = 0;
  std::optional<int> dead_status_;
};

}  // namespace misfire::blaxel
