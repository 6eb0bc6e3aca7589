// What an SSH client is given in place of the user's own key, configuration and known hosts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/provider/message.hpp"

namespace misfire {

// Writes them in a run's folder, and returns the variables that lead to them. The configuration
// calls the server `alias`. `names` lead to it too.
Fields prepare_ssh_client(const std::string& folder, std::string_view alias, std::uint16_t port,
                          const std::vector<std::string>& names = {});
// Where they are. It is laid out as ~/.ssh is.
std::string ssh_folder_in(const std::string& folder);
// Whether a path that is free of links is the user's own ~/.ssh.
bool is_users_ssh_folder(std::string_view path);

}  // namespace misfire
