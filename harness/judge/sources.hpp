// Provenance: did each thing that the client read in the fault-free run reach it whole in this one?
#pragma once

#include <string>
#include <vector>

#include "harness/judge/evidence.hpp"

namespace misfire {

// What the control runs show a source to hold.
enum class Content {
  placeholder,  // The output of an opaque program.
  scenario,     // Data that the scenario gives.
  other_data,   // Data that no control run changes, such as a file that the client uploaded.
  state,        // How a command or a container is doing.
};

struct SourceDelivery {
  Source source;
  Content content = Content::state;
  const Reading* baseline = nullptr;  // The last that arrived in the fault-free run.
  const Reading* whole = nullptr;     // Its counterpart in this run. Null if none arrived whole.
  bool asked_for = false;             // A request was made just to read it.
  bool in_other_pieces = false;       // It arrived spread over several other reads.
  bool came_twice = false;            // Whole, more often than in the fault-free run.
  bool was_looked_up = false;         // A question that the fault-free run never asks was about it.

  bool is_data() const { return content != Content::state; }
  // It was still changing, and this run read it at another stage.
  bool moved() const {
    return whole != nullptr && !baseline->is_final && whole->text != baseline->text;
  }
};

struct Provenance {
  explicit Provenance(const Evidence& evidence);

  std::vector<SourceDelivery> sources;
  // After a fault, the client got an answer to a question that the fault-free run never asks.
  bool looked_elsewhere = false;
  // Whether each source arrived in its turn, with no two commands running at once.
  bool in_baseline_order = true;
};

std::string describe(const Source& source);
bool holds_data(const Reading& reading);

}  // namespace misfire
