// The two ways to run a child program against a world.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/subjects/process/bridge.hpp"
#include "harness/subjects/process/child.hpp"
#include "harness/subjects/subject.hpp"

namespace misfire {

struct Stage {
  World& world;
  const Budget& budget;
  Bridge& bridge;

  // Ends the run and returns true if the client has gone over a budget or flooded its output.
  bool stop_if_spent(const Child& child) const;
};

struct Exit {
  std::optional<int> status;  // Nothing if misfire ended the run, and has said why in the ledger.
  std::string output;
  std::string error_output;

  static Exit of(const Child& child) {
    return {child.status(), child.output(), child.error_output()};
  }
};

Exit run_on_real_clock(const Stage& stage, const Launch& launch);
Exit run_on_simulated_clock(const Stage& stage, Launch launch,
                            const std::vector<std::string>& allowed);

}  // namespace misfire
