// The faults that could have caused a failure.
#pragma once

#include "scenarios/import/failures.hpp"

namespace misfire::importer {

struct Explanation {
  Fault fault;
  std::string_view suffix;  // Tells it from another with the same operation and kind.
  std::string story;
  bool broken_transport = false;  // The VMs must show a lost transport as a broken connection.
};

// "the connection closed before any reply"
std::string describe_symptom(const Clue& clue);
// More than one if the evidence cannot tell them apart.
std::vector<Explanation> explain(const Failure& failure);

}  // namespace misfire::importer
