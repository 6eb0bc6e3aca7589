// The options of `set` and `shopt`. Turning on one that is not modelled ends the run.
#pragma once

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

struct Option {
  // `harmless` changes nothing that a guest has, such as line editing.
  enum class Support { modelled, harmless, not_modelled };
  std::string_view name;
  char letter = 0;
  Support support = Support::modelled;
};

// By name or letter, or null.
const Option* find_set_option(std::string_view name);
const Option* find_shopt_option(std::string_view name);
void switch_option(Shell& shell, const Option& option, bool on);
// $-
std::string option_letters(const Shell& shell);
// As `set -o` and `set +o` list them.
std::string list_options(const Shell& shell, bool as_commands);

}  // namespace misfire::guest::shell
