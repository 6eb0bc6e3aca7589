// Names the operation that a request was: one of a fake's, or else a route for the draft to
// declare.
#pragma once

#include <map>

#include "harness/world/world.hpp"
#include "scenarios/import/clue.hpp"

namespace misfire::importer {

struct OwnRoute {
  std::string name;
  std::string_view method;
  std::string path;  // With a placeholder for each segment that may be an id or a secret.

  std::string operation() const { return "http." + name; }
};

struct Naming {
  std::string operation;
  std::string guess{};  // Set only if the evidence does not give the operation.
  std::string match{};  // A glob for the command, if the operation runs a known one.
  bool weak = false;    // Only the provider is named.
};

class Operations {
 public:
  explicit Operations(std::string_view evidence);

  // `target` has a path.
  Naming name(const Target& target);
  // For a clue with no path: from the other words in the evidence. Nothing if they do not help.
  std::optional<Naming> guess(const Clue& clue) const;
  // In order of appearance.
  const std::vector<OwnRoute>& routes() const { return routes_; }

 private:
  struct Candidate {
    Server* server;
    const ImportHints* hints;
    bool named;  // The evidence has one of its names.
  };

  std::string ask_fakes(std::string_view method, std::string_view logged, bool websocket);
  std::string known_operation(std::string_view method, const Target& target);
  std::string declare(std::string_view method, std::string_view path);

  Providers providers_;
  World world_;
  std::vector<Candidate> candidates_;
  std::optional<Naming> by_words_;
  std::vector<OwnRoute> routes_;
  std::map<std::string, std::string> declared_;  // Operations by method and pattern.
  std::map<std::string, int> name_uses_;
};

}  // namespace misfire::importer
