#include "harness/clients/files/backstop.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>

namespace misfire::files {
namespace {

// The system's headers may be older than its kernel.
constexpr std::uint64_t move_between_folders = 1 << 13;
constexpr std::uint64_t truncate_file = 1 << 14;
constexpr std::uint64_t change_content = LANDLOCK_ACCESS_FS_WRITE_FILE | truncate_file;

void allow_within(const Descriptor& rules, std::filesystem::path path, std::uint64_t access) {
  struct stat status {};
  while (stat(path.c_str(), &status) != 0 && path.has_relative_path()) path = path.parent_path();
  const auto place = opened(open(path.c_str(), O_PATH | O_CLOEXEC), "limiting the client's writes");
  const landlock_path_beneath_attr rule{S_ISDIR(status.st_mode) ? access : access & change_content,
                                        place.get()};
  syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

}  // namespace

Descriptor backstop_for(const std::vector<std::string>& writable) {
  const auto version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  // The first version refuses every move from one folder to another.
  if (version < 2) return {};
  const std::uint64_t changes = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
                                LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                                LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                                LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM |
                                move_between_folders | (version > 2 ? truncate_file : 0);
  auto rules =
      opened(static_cast<int>(syscall(SYS_landlock_create_ruleset, &changes, sizeof changes, 0)),
             "limiting the client's writes");
  for (const auto& path : writable) allow_within(rules, path, changes);
  for (const auto* path : {"/dev", "/proc"}) allow_within(rules, path, changes & change_content);
  return rules;
}

bool obey_backstop(int rules) {
  return syscall(SYS_landlock_restrict_self, rules, 0) == 0;
}

}  // namespace misfire::files
