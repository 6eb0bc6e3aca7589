#include "fakes/guest/kernel/users.hpp"

#include "harness/base/strings.hpp"

namespace misfire::guest {
namespace {

constexpr int ordinary_id = 1000;
constexpr int nobody_id = 65534;

std::optional<int> read_id(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number > INT32_MAX) return std::nullopt;
  return static_cast<int>(*number);
}

}  // namespace

std::optional<User> find_user(std::string_view name) {
  if (name == "root" || name == "0") return User{};
  if (name == "user" || name == "1000") return User{"user", ordinary_id, ordinary_id, "/home/user"};
  if (name == "nobody" || name == "65534") {
    return User{"nobody", nobody_id, nobody_id, "/nonexistent"};
  }
  return std::nullopt;
}

User assume_user(std::string_view name) {
  const auto colon = name.find(':');
  const std::string account(name.substr(0, colon));
  auto user = find_user(account.empty() ? "root" : account);
  if (const auto id = read_id(account); !user && id) user = {account, *id, *id, "/"};
  if (!user) user = {account, ordinary_id, ordinary_id, "/home/" + account};
  if (colon != std::string_view::npos) user->gid = assume_user(name.substr(colon + 1)).uid;
  return *user;
}

std::string user_name(int id) {
  auto number = std::to_string(id);
  const auto user = find_user(number);
  return user ? user->name : number;
}

}  // namespace misfire::guest
