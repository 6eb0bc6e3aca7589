// The only way for a fake to write history. It can add facts, and never change or remove one.
#pragma once

#include <string>
#include <string_view>

#include "harness/history/facts.hpp"
#include "harness/sim/scheduler.hpp"

namespace misfire {

struct Ledger;

inline constexpr std::size_t run_data_limit = std::size_t{128} << 20;

class Recorder {
 public:
  Recorder(Ledger& ledger, const Scheduler& scheduler) : ledger_(ledger), scheduler_(scheduler) {}

  GuestId guest_booted(std::string_view provider, std::string name);
  void guest_lost(GuestId guest);

  ExecutionId command_started(GuestId guest, std::string command, int pid,
                              std::optional<ExecutionId> restart_of = {});
  // What it wrote to the standard output that leads to the client.
  void command_printed(ExecutionId execution, std::string_view bytes);
  void command_wrote_errors(ExecutionId execution, std::string_view bytes);
  void command_ended(ExecutionId execution, int exit_code, Cause cause);
  void exit_reported(ExecutionId execution);

  // The recorder sets the stamps of these.
  ProgramId program_started(ProgramStart start);
  void program_ended(ProgramId program, int exit_code, Cause cause);
  // What it has done so far. One that then undoes its work has had no effect.
  void program_measured(ProgramId program, Effects effects);
  void file_changed(FileChange change);
  void took_input(Input input);
  void assumed(Assumption assumption);
  void lost_silently(std::string what);

  ResourceId created(std::string_view provider, std::string kind, std::string name,
                     bool seeded = false);
  void removed(ResourceId resource);

  void note(std::string_view actor, std::string text);
  // Marks an id, a name or a time as one that a fake made up, and returns it.
  std::string issue(std::string id);
  // Says why this run proves nothing.
  void mark_inconclusive(std::string code, std::string reason);
  void warn(std::string code, std::string warning);
  // Marks text that must not reach a file or a report.
  void saw_secret(std::string secret);

  // The ledger keeps requests, replies and output, so a run may have only so much of them.
  void count_data(std::size_t bytes) { data_ += bytes; }
  bool has_too_much_data(std::size_t margin = 0) const { return data_ > run_data_limit + margin; }

  Stamp stamp() { return {scheduler_.now(), ++facts_}; }

 private:
  Ledger& ledger_;
  const Scheduler& scheduler_;
  std::uint64_t facts_ = 0;
  std::size_t data_ = 0;
};

}  // namespace misfire
