#include "harness/history/recorder.hpp"

#include <algorithm>

#include "harness/base/assert.hpp"
#include "harness/history/ledger.hpp"

namespace misfire {
namespace {

template <class Id, class Fact>
Id add(std::vector<Fact>& facts, Fact fact) {
  facts.push_back(std::move(fact));
  return Id{facts.size() - 1};
}

template <class Fact, class Id>
Fact& fact_of(std::vector<Fact>& facts, Id id) {
  const auto index = static_cast<std::size_t>(id);
  MISFIRE_ASSERT(index < facts.size());
  return facts[index];
}

template <class T>
void set_once(std::optional<T>& slot, T value) {
  MISFIRE_ASSERT(!slot);
  slot = std::move(value);
}

}  // namespace

GuestId Recorder::guest_booted(std::string_view provider, std::string name) {
  return add<GuestId>(ledger_.guests, {provider, std::move(name)});
}

void Recorder::guest_lost(GuestId guest) {
  set_once(fact_of(ledger_.guests, guest).lost, stamp());
}

ExecutionId Recorder::command_started(GuestId guest, std::string command, int pid,
                                      std::optional<ExecutionId> restart_of) {
  Execution execution{stamp(), guest, std::move(command), pid};
  execution.restart_of = restart_of;
  return add<ExecutionId>(ledger_.executions, std::move(execution));
}

void Recorder::command_printed(ExecutionId execution, std::string_view bytes) {
  fact_of(ledger_.executions, execution).output += bytes;
}

void Recorder::command_wrote_errors(ExecutionId execution, std::string_view bytes) {
  fact_of(ledger_.executions, execution).error_output += bytes;
}

void Recorder::command_ended(ExecutionId execution, int exit_code, Cause cause) {
  set_once(fact_of(ledger_.executions, execution).end, {stamp(), exit_code, cause});
}

void Recorder::exit_reported(ExecutionId execution) {
  auto& reported = fact_of(ledger_.executions, execution);
  MISFIRE_ASSERT(reported.end);
  reported.exit_reported = true;
}

ProgramId Recorder::program_started(ProgramStart start) {
  start.started = stamp();
  for (const auto& [word, content] : start.files) count_data(content.size());
  return add<ProgramId>(ledger_.programs, std::move(start));
}

void Recorder::program_ended(ProgramId program, int exit_code, Cause cause) {
  set_once(fact_of(ledger_.programs, program).end, {stamp(), exit_code, cause});
}

void Recorder::program_measured(ProgramId program, Effects effects) {
  auto& measured = fact_of(ledger_.programs, program);
  measured.effects = effects;
  measured.side_effects = effects != Effects::none;
}

void Recorder::file_changed(FileChange change) {
  // A request's bytes were counted on the wire.
  if (change.execution) count_data(sizeof change + change.path.size() + change.bytes.size());
  change.stamp = stamp();
  ledger_.file_changes.push_back(std::move(change));
}

void Recorder::took_input(Input input) {
  ledger_.inputs.push_back(std::move(input));
}

void Recorder::assumed(Assumption assumption) {
  ledger_.assumptions.insert(std::move(assumption));
}

void Recorder::lost_silently(std::string what) {
  ledger_.silent_losses.push_back(std::move(what));
}

ResourceId Recorder::created(std::string_view provider, std::string kind, std::string name,
                             bool seeded) {
  return add<ResourceId>(ledger_.resources,
                         {stamp(), provider, std::move(kind), std::move(name), seeded});
}

void Recorder::removed(ResourceId resource) {
  set_once(fact_of(ledger_.resources, resource).removed, stamp());
}

void Recorder::note(std::string_view actor, std::string text) {
  ledger_.notes.push_back({stamp(), actor, std::move(text)});
}

std::string Recorder::issue(std::string id) {
  if (!id.empty()) ledger_.ids.push_back(id);
  return id;
}

void Recorder::warn(std::string code, std::string warning) {
  auto& warnings = ledger_.warnings;
  if (std::ranges::count(warnings, warning, &Remark::text) == 0)
    warnings.push_back({std::move(code), std::move(warning)});
}

void Recorder::saw_secret(std::string secret) {
  if (!secret.empty()) ledger_.secrets.insert(std::move(secret));
}

void Recorder::mark_inconclusive(std::string code, std::string reason) {
  constexpr std::size_t most_kept = 20;
  auto& reasons = ledger_.inconclusive_reasons;
  if (reasons.size() < most_kept && std::ranges::count(reasons, reason, &Remark::text) == 0) {
    reasons.push_back({std::move(code), std::move(reason)});
  }
}

}  // namespace misfire
