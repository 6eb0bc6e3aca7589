// The state of one HTTP sandbox and its rules, after Blaxel's sandbox API. It has no I/O.
//
// There is no idempotency key. A name stops a second start only while the first is running, and
// the table of processes does not survive a crash, although the processes do.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fakes/guest/guest.hpp"
#include "harness/sim/random.hpp"
#include "harness/wire/provider.hpp"

namespace misfire::sandbox {

inline constexpr std::string_view provider_name = "sandbox";

struct Entry {
  std::string name;
  std::string command;  // As sent.
  std::string working_directory{};
  bool keep_alive = false;
  ProcessPtr process{};
  std::string_view ended_as{};  // "stopped" or "killed", if the client asked for that.

  std::string_view status() const;
  // 0 while running, and -1 if a signal ended it.
  int exit_code() const { return process->ended_by() ? -1 : process->exit_code(); }
};

using EntryPtr = std::shared_ptr<Entry>;

class Sandbox {
 public:
  Sandbox(World& world, const WorldSpec& spec);

  Guest& guest() { return guest_; }
  const std::vector<EntryPtr>& entries() const { return entries_; }
  Duration started() const { return started_; }

  // By pid if it is a number, and otherwise the newest with that name.
  EntryPtr find(std::string_view identifier) const;
  // Throws HttpError if a running process has the name.
  void check_name(const std::string& name) const;
  EntryPtr add(Entry entry);
  void come_up(const Restart& restart);

 private:
  World& world_;
  Guest guest_;
  Random random_;
  std::vector<EntryPtr> entries_;
  Duration started_ = -std::chrono::hours(1);
};

}  // namespace misfire::sandbox
