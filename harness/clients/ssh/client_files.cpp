#include "harness/clients/ssh/client_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "harness/base/strings.hpp"
#include "harness/clients/ssh/keys.hpp"
#include "harness/clients/system/descriptor.hpp"

namespace misfire {
namespace {

// ssh refuses a key or a configuration that others may read or change.
void write_private_file(const std::string& path, std::string_view content) {
  constexpr const char* what = "writing the files for SSH clients";
  const Descriptor file(
      checked(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), what));
  checked(write(file.get(), content.data(), content.size()), what);
}

std::string as_config_path(std::string_view path) {
  const auto quoted = replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\"");
  return concat({"\"", replace_all(quoted, "%", "%%"), "\""});
}

// OpenSSH goes by this one, whatever $HOME says.
std::string home_in_password_file() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

}  // namespace

std::string ssh_folder_in(const std::string& folder) {
  return folder + "/ssh";
}

Fields prepare_ssh_client(const std::string& folder, std::string_view alias, std::uint16_t port,
                          const std::vector<std::string>& names) {
  const auto own = ssh_folder_in(folder);
  const auto key = own + "/id_ed25519";
  const auto config = own + "/config";
  const auto known_hosts = own + "/known_hosts";
  mkdir(own.c_str(), 0700);
  write_private_file(key, ssh_user_key.private_file());
  write_private_file(key + ".pub", ssh_user_key.public_text() + " misfire\n");
  auto hosts = fmt::format("[127.0.0.1]:{}", port);
  for (const auto& name : names) hosts += ',' + name;
  write_private_file(known_hosts, fmt::format("{} {}\n", hosts, ssh_host_key.public_text()));
  // Without a user, a run would depend on who started it.
  write_private_file(config,
                     fmt::format(R"(Host {}
  HostName 127.0.0.1
  Port {}
  IdentityFile {}
  IdentitiesOnly yes
Host *
  User root
  IdentityAgent none
  UserKnownHostsFile {}
  GlobalKnownHostsFile /dev/null
)",
                                 alias, port, as_config_path(key), as_config_path(known_hosts)));
  return {{"MISFIRE_SSH_HOST", "127.0.0.1"},
          {"MISFIRE_SSH_PORT", std::to_string(port)},
          {"MISFIRE_SSH_KEY", key},
          {"MISFIRE_SSH_CONFIG", config}};
}

bool is_users_ssh_folder(std::string_view path) {
  if (!path.ends_with("/.ssh")) return false;
  const auto is_in = [path](const std::string& home) {
    std::error_code missing;
    return !home.empty() && std::filesystem::canonical(home, missing) / ".ssh" == path;
  };
  const char* home = std::getenv("HOME");
  return (home != nullptr && is_in(home)) || is_in(home_in_password_file());
}

}  // namespace misfire
