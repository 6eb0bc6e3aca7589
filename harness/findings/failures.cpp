#include "harness/findings/failures.hpp"

#include <algorithm>
#include <utility>

#include "harness/base/strings.hpp"
#include "harness/judge/survival.hpp"

namespace misfire {
namespace {

// For people to read; no verdict depends on it. Some runtimes print a stack or their version last.
std::string error_of(const Claim& claim, const Ledger& run, const Secrets& secrets) {
  std::string_view text = claim.text;
  if (claim.call.empty()) {
    bool is_named = false;
    bool is_in_a_traceback = false;
    for (const auto line : split(run.error_output, '\n')) {
      if (trim(line).empty() || line.front() == ' ' || line.front() == '\t') continue;
      // An exception need not be called an error, and its message may have many lines.
      const bool names_it = std::exchange(is_in_a_traceback, line.starts_with("Traceback (")) ||
                            contains(line, "Error");
      if (names_it || !is_named) text = trim(line);
      is_named = is_named || names_it;
    }
    // Some programs report their failures on standard output, among their data.
    for (const auto line : split(is_named ? "" : std::string_view(run.output), '\n')) {
      const auto start = lowercase(line.substr(0, 5));
      if (start == "error" || start == "fatal") text = trim(line);
    }
  }
  return secrets.with(secrets_in(run)).hide(text.substr(0, 4096));
}

// `mask` is given each word that may be a number or an id, and returns what stands for it.
template <class Mask>
std::string with_numbers_masked(std::string_view error, const Mask& mask) {
  std::string shown;
  for (const auto token : tokens_of(error)) {
    const bool is_minus_one = token == "1" && shown.ends_with('-');
    const bool is_number =
        token.find_first_of("0123456789") != std::string_view::npos &&
        token.find_first_not_of("0123456789abcdef", token.starts_with("0x") ? 2 : 0) ==
            std::string_view::npos;
    shown += is_number && !is_minus_one ? mask(token, lowercase(shown)) : token;
  }
  return printable(shown, 160);
}

// Ports, ids and byte counts would make every error a new one.
std::string kind_of_error(std::string_view error) {
  return with_numbers_masked(error, [](auto&&...) { return std::string_view("N"); });
}

// Only what differs from one start of misfire to the next is left out.
std::string example_of_error(std::string_view error) {
  return with_numbers_masked(
      error, [](std::string_view number, const std::string& before) -> std::string_view {
        if (number.starts_with("0x") && number.size() > 10) return "0x...";
        if (number.size() >= 32) return number.substr(0, 12);
        const bool is_a_port =
            number.size() == 5 &&
            contains(before.substr(before.size() - std::min<std::size_t>(before.size(), 18)),
                     "127.0.0.1");
        return is_a_port || before.ends_with("port=") ? "<port>" : number;
      });
}

}  // namespace

void note_example(Coverage& coverage, const std::string& error, const std::string& example) {
  auto& kept = coverage.error_examples.try_emplace(error, example).first->second;
  kept = std::min(kept, example);
}

void note_failure(const Trial& trial, const Reference& reference, Coverage& coverage) {
  const auto& run = trial.ledger;
  if (run.ending != Ending::finished) return;
  const auto& fault = run.plan.back();
  for (const auto& pair : pair_claims(reference.fault_free(), run)) {
    if (!pair.fell_short()) continue;
    if (pair.run != nullptr) {
      const auto error = error_of(*pair.run, run, reference.secrets());
      coverage.errors[kind_of_error(error)].insert(fault.fault);
      note_example(coverage, kind_of_error(error), example_of_error(error));
    }
    if (left_a_safe_way_on(run)) coverage.gave_up[fault.on].insert(fault.fault);
  }
}

}  // namespace misfire
