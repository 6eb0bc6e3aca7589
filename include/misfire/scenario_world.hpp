// A scenario's "world", as C++ values. docs/scenarios.md says what each key means.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "misfire/duration.hpp"

namespace misfire {

/// `Harness(client, ScenarioWorld{.commands = {{.match = "./job", .exit = 7}}}.scenario())`
struct ScenarioWorld {
  using Files = std::map<std::string, std::string>;  ///< Text by path.

  struct Rule {
    std::string match{};
    std::string image{};
    std::vector<std::string> output{};  ///< Pieces, spread evenly over `takes`.
    std::vector<std::string> error_output{};
    int exit = 0;
    Duration takes{};  ///< `Duration::max()` is for ever.
    Files files{};
    bool repeatable = false;
    bool optional = false;
    bool one_command = false;
    bool ignores_term = false;
    bool missing = false;
  };

  struct Container {
    std::string name{};
    std::string image{};
    std::map<std::string, std::string> labels{};
    Files files{};
    bool running = true;
    bool restarts = false;
  };

  std::vector<Rule> commands{};
  Files files{};
  std::optional<std::vector<Container>> containers{};  ///< Without it there is one, `box`.
  std::vector<std::string> missing_images{};
  std::map<std::string, std::string> hosts{};  ///< The provider that each name leads to.

  /// The text of a scenario with this world. `expect` is its "expect" object.
  std::string scenario(const std::string& expect = "{}") const;
};

}  // namespace misfire
