#include "harness/clients/warm/known_runs.hpp"

#include <algorithm>

namespace misfire {
namespace {

constexpr std::size_t most_known_bytes = std::size_t{64} << 20;

void copy_clients_part(const Ledger& from, Ledger& to) {
  to.end_reason = from.end_reason;
  to.claims = from.claims;
  to.output = from.output;
  to.error_output = from.error_output;
  to.local_files = from.local_files;
  to.warnings = from.warnings;
}

// When misfire ends a run, the reason may lie in what the world still had to do.
std::optional<Ledger> reusable_ending(const Recording& recording, const Ledger& ledger) {
  if (!recording.gap().empty() || ledger.ending != Ending::finished ||
      !ledger.inconclusive_reasons.empty())
    return std::nullopt;
  Ledger ending;
  copy_clients_part(ledger, ending);
  return ending;
}

std::size_t size_of(const Ledger& ending) {
  auto size = sizeof ending + ending.output.size() + ending.error_output.size();
  for (const auto& claim : ending.claims) size += claim.text.size();
  for (const auto& [path, content] : ending.local_files) size += content.size();
  return size;
}

}  // namespace

KnownRuns::KnownRuns(Recording fault_free, const Ledger& ledger) {
  fault_free_.ending = reusable_ending(fault_free, ledger);
  fault_free_.recording = std::move(fault_free);
}

KnownRuns::Lookup KnownRuns::find(const MakeWorld& make_world) {
  Lookup lookup;
  for (Run* run = &fault_free_; run != nullptr;) {
    const auto world = make_world();
    Replayer replayer(*world, run->recording);
    const auto divergence = replayer.play();
    lookup.nearest = run;
    lookup.divergence = divergence.value_or(Divergence{run->recording.events().size(), 0});
    if (run == &fault_free_) lookup.shared = lookup.divergence.position;
    const bool needs_its_files = world->has_used_host_files() && run->recording.has_changed_files();
    if (!divergence && run->ending && !needs_its_files) {
      world->end(Ending::finished, {});
      copy_clients_part(*run->ending, world->ledger());
      lookup.ledger = std::move(world->ledger());
      break;
    }
    const std::lock_guard lock(mutex_);
    const auto other = run->others.find(lookup.divergence);
    run = other == run->others.end() ? nullptr : other->second.get();
  }
  return lookup;
}

void KnownRuns::add(const Lookup& missed, Recording recording, const Ledger& ledger) {
  // If it never got to its fault, another run may have been in its way.
  if (std::ranges::count(ledger.firings, ledger.plan.size() - 1, &Firing::fault) == 0) return;
  auto ending = reusable_ending(recording, ledger);
  if (!ending) return;
  recording.forget_pauses();
  const auto size = recording.bytes() + size_of(*ending);
  const std::lock_guard lock(mutex_);
  if (bytes_ + size > most_known_bytes || missed.nearest->others.contains(missed.divergence))
    return;
  bytes_ += size;
  missed.nearest->others[missed.divergence] =
      std::make_unique<Run>(Run{std::move(recording), std::move(ending), {}});
}

}  // namespace misfire
