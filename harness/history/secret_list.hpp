// Collects the values of credentials, from texts that nothing has shortened yet.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace misfire {

struct Ledger;

// Each is NAME=VALUE. The name is empty if the value was known by its shape.
using SecretList = std::set<std::string>;

// Of a variable, header or flag: its value if the name says so, and what has the shape in it.
void note_setting(std::string_view name, std::string_view value, SecretList& list);
void note_text(std::string_view text, SecretList& list);
void note_arguments(const std::vector<std::string>& argv, SecretList& list);

SecretList secrets_in_environment();
// All that the client sent, was told and printed.
SecretList secrets_in(const Ledger& run);

}  // namespace misfire
