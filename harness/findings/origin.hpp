// Names a request by the code that makes it, so that a saved fault finds it again after an edit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/judge/reference.hpp"

namespace misfire {

struct Origin {
  std::vector<std::string> functions;  // "deploy.py:once", and then its callers.
  std::string code{};                  // The text of the innermost line.
  std::string program{};               // The CLI that the line starts, with its subcommand.
  std::string subject{};               // A glob on the request's command or target.
  int nth = 1;                         // Among the requests for which all of that is the same.
};

using Origins = std::vector<std::optional<Origin>>;

// For each fault of a run with stacks, from `first` on, the origin of the request that it hit.
Origins origins_in(const Ledger& run, const Reference& reference, std::size_t first);

enum class Aim {
  found,
  similar,  // The code has changed, so it may be another request. That can fail, but never pass.
  lost,
};

// Sets the fault's `match` and `nth`. `dry_run` has stacks, and only the faults before this one.
Aim aim(Fault& fault, const Origin& origin, const Ledger& dry_run, const Reference& reference);

// A `match` that fits no request may fit a program that a command line runs, as a rule's does. The
// fault is then given that line's address.
void aim_by_program(Fault& fault, const Reference& reference);

}  // namespace misfire
