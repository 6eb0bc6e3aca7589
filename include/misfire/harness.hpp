// Runs a client against the fakes, under a fixed plan or a search.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "misfire/executable.hpp"
#include "misfire/fault.hpp"
#include "misfire/io.hpp"
#include "misfire/verdict.hpp"

namespace misfire {

struct Result {
  struct Finding {
    std::string invariant;
    std::string message;
    Plan faults;
    bool hidden = false;  ///< The protocol gave the client no way to notice.
  };

  Verdict verdict = Verdict::inconclusive;
  std::vector<Finding> findings;
  std::string text;  ///< What the misfire program would print.
  std::size_t runs = 0;
  std::string trace_hash;  ///< Of the run with the given faults, as is `simulated_time`.
  Duration simulated_time{};

  bool passed() const { return verdict == Verdict::pass; }
  /// The first finding for `invariant`, or null.
  const Finding* find(std::string_view invariant) const;
};

std::ostream& operator<<(std::ostream& out, const Result& result);

struct CheckOptions {
  std::size_t depth = 1;              ///< Faults in one plan.
  std::size_t random = 0;             ///< Further random plans.
  std::vector<std::string> faults{};  ///< Kinds to try, or {"all"}. By default, every fair fault.
  std::size_t jobs = 1;               ///< Above 1, the client is called from several threads.
};

/// A bad scenario, plan or name throws `std::invalid_argument`, which says what to fix.
class Harness {
 public:
  /// `scenario` is the text of a scenario file. Its `client` is not used.
  explicit Harness(Client client, const std::string& scenario = R"({"misfire": 1})");
  /// The client is another process, on the simulated clock.
  explicit Harness(const Executable& client, const std::string& scenario = R"({"misfire": 1})");
  Harness(Harness&& other) noexcept;
  Harness& operator=(Harness&& other) noexcept;
  ~Harness();

  /// Runs the scenario's faults, and then those of `plan`.
  Result run(const Plan& plan = {});
  /// Tries every fault at every address, and shrinks what it finds.
  Result check(const CheckOptions& options = {});

  /// A plan from the default search's faults, each of which fires: every number picks one of the
  /// faults that can follow those before it. Generators are built on this.
  Plan pick(const std::vector<std::size_t>& choices) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace misfire
