#include "harness/findings/failures.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/judge/survival.hpp"

namespace misfire {
namespace {

// For people to read; no verdict depends on it. Some runtimes print a stack or their version last.
std::string error_of(const Claim& claim, const Ledger& run, const Secrets& secrets) {
  std::string_view text = claim.text;
  if (claim.call.empty()) {
    for (const auto line : split(run.error_output, '\n')) {
      if (!trim(line).empty() && line.front() != ' ' && line.front() != '\t' &&
          (contains(line, "Error") || !contains(text, "Error") || text == claim.text))
        text = trim(line);
    }
  }
  const auto hidden = secrets.with(secrets_in(run)).hide(text.substr(0, 4096));
  // Ports, ids and byte counts would make every error a new one.
  std::string shown;
  for (const auto token : tokens_of(hidden)) {
    const bool has_digit = token.find_first_of("0123456789") != std::string_view::npos;
    const bool is_minus_one = token == "1" && shown.ends_with('-');
    shown += has_digit && !is_minus_one &&
                     token.find_first_not_of("0123456789abcdef") == std::string_view::npos
                 ? "N"
                 : token;
  }
  return printable(shown, 110);
}

}  // namespace

void note_failure(const Trial& trial, const Reference& reference, Coverage& coverage) {
  const auto& run = trial.ledger;
  if (run.ending != Ending::finished) return;
  const auto& fault = run.plan.back();
  for (const auto& pair : pair_claims(reference.fault_free(), run)) {
    if (!pair.fell_short()) continue;
    if (pair.run != nullptr)
      coverage.errors[error_of(*pair.run, run, reference.secrets())].insert(fault.fault);
    if (left_a_safe_way_on(run)) coverage.gave_up[fault.on].insert(fault.fault);
  }
}

}  // namespace misfire
