// The accounts of a guest. Each has one group, with the same name and number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace misfire::guest {

struct User {
  std::string name = "root";
  int uid = 0;
  int gid = 0;
  std::string home = "/root";
  bool overrides_permissions = false;  // As root does, when it makes a file for this user.
};

// By name or number. Every guest has root (0), user (1000) and nobody (65534).
std::optional<User> find_user(std::string_view name);
// The image may have any account, so an unknown name or number is taken for an ordinary user.
// Accepts "user:group" too.
User assume_user(std::string_view name);
// As `ls -l` shows an owner or a group: its name, or else its number.
std::string user_name(int id);

}  // namespace misfire::guest
