// Gathers clues into distinct failures, each with its operation.
#pragma once

#include "scenarios/import/clue.hpp"
#include "scenarios/import/operations.hpp"

namespace misfire::importer {

struct Failure {
  Clue clue;  // The first.
  std::string operation;
  bool operation_guessed = false;
  std::vector<std::string> guesses{};
  std::string match{};
  int times = 1;            // The longest run of it, with no success between.
  std::size_t earlier = 0;  // Requests for this operation that came before it.
};

// In the order of the evidence.
std::vector<Failure> gather_failures(Clues clues, Operations& operations);

}  // namespace misfire::importer
