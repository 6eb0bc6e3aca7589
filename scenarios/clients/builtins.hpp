// The clients that a scenario can name with `"client": {"builtin": NAME}`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "misfire/io.hpp"

namespace misfire::clients {

struct Builtin {
  std::string_view name;
  std::string_view about;
  Client client;
};

const std::vector<Builtin>& builtins();
std::vector<std::string> builtin_names();
// Throws InputError if there is none of that name.
const Client& builtin(std::string_view name);

}  // namespace misfire::clients
