// Writes a failure's explanations as scenario files.
#pragma once

#include "scenarios/import/failures.hpp"

namespace misfire::importer {

// What the user typed after `--`, if anything.
struct TypedClient {
  std::vector<std::string> argv;
  std::string workdir;  // From the drafts' folder.
};

struct Draft {
  std::string name;
  std::string story;
  std::string text;
  std::size_t on_line = 0;  // Where the text names the operation.
};

struct Drafts {
  std::string summary;
  std::vector<std::string> guesses;
  std::vector<Draft> variants;
};

Drafts draft(const Failure& failure, const std::vector<OwnRoute>& routes,
             const TypedClient& client);

}  // namespace misfire::importer
