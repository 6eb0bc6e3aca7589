#include "fakes/guest/real/programs.hpp"

#include <sys/stat.h>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/rules/command.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest {

std::string read_accounts(FileTree& tree) {
  const Caller root;
  const Files files(tree, root);
  return files.probe("/etc/passwd") ? *files.read("/etc/passwd") : "";
}

User as_listed_in(std::string_view accounts, User user) {
  for (const auto line : split(accounts, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 6 || fields[0] != user.name) continue;
    const bool has_own_group = user.gid == user.uid;
    user.uid = static_cast<int>(parse_integer(fields[2]).value_or(user.uid));
    if (has_own_group) user.gid = static_cast<int>(parse_integer(fields[3]).value_or(user.gid));
    user.home = fields[5];
  }
  return user;
}

std::optional<JailProgram> in_place_of_sudo(std::string_view accounts, const Words& argv) {
  const auto sudo = parse_sudo(argv);
  if (!sudo) return std::nullopt;
  const auto word = argv.begin() + static_cast<long>(std::min(sudo->length, argv.size()));
  const auto user = as_listed_in(accounts, assume_user(sudo->user));
  Words words{"env", "HOME=" + user.home, "USER=" + user.name, "LOGNAME=" + user.name};
  words.insert(words.end(), word, argv.end());
  if (word == argv.end()) words.emplace_back(sudo->wants_a_shell ? "sh" : "true");
  return JailProgram{"/usr/bin/env", std::move(words), JailUser{user.uid, user.gid}};
}

void make_played_programs_findable(Kernel& kernel, Jail& jail) {
  static const std::string stub = "#!/bin/sh\necho \"${0##*/}: not found\" >&2\nexit 127\n";
  std::map<std::string, bool> is_there{{"sudo", true}};
  for (const auto& [name, program] : kernel.own_programs()) is_there.emplace(name, true);
  for (const auto& rule : kernel.rules()) {
    if (!rule.runs && kernel.holds(rule))
      is_there.emplace(rule.match.substr(0, rule.match.find_first_of(" *")), !rule.missing);
  }
  for (const auto& [name, wanted] : is_there) {
    if (name.empty() || name.find_first_of("/?[\\") != std::string::npos) continue;
    const auto path = find_executable(kernel.tree(), {}, {}, name);
    if (path && !wanted) jail.remove(*path);
    if (path || !wanted) continue;
    for (const char* folder : {"/usr/local/bin", "/usr/bin", "/bin"}) {
      if (!jail.status(folder)) continue;
      jail.put(path_in(folder, name), {S_IFREG | 0755, {}, run_epoch}, &stub);
      break;
    }
  }
}

}  // namespace misfire::guest
