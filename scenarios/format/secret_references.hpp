// {secret:NAME} in a scenario stands for a credential, so that a file can replay without one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fakes/kit/document.hpp"
#include "harness/history/secrets.hpp"

namespace misfire {

struct FilledScenario {
  std::string text;
  SecretList secrets;
  std::set<std::string> stand_ins;  // The names that got a made-up value.
};

// Fills in each reference from the variable of that name, or else with a made-up value.
FilledScenario fill_secret_references(std::string_view text, bool reads_environment);

// Replaces each credential in `scenario` with a reference, or in a glob with *.
void refer_to_secrets(Tree& scenario, const Secrets& secrets);

}  // namespace misfire
