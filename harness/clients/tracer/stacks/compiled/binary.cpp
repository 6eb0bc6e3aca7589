#include "harness/clients/tracer/stacks/compiled/binary.hpp"

#include <sys/stat.h>

#include "harness/clients/files/view.hpp"
#include "harness/clients/process/all_runs.hpp"

namespace misfire::tracer {
namespace {

bool read_table(Binary& binary, const Tracee& process, OwnCode& own_code) {
  if (binary.file.section(".go.buildinfo").bytes.empty())
    return binary.debug_info.emplace(binary.file, own_code).has_users_code();
  try {
    const std::vector<std::filesystem::path> folders{files::link_text(process.proc("exe")),
                                                     files::link_text(process.proc("cwd"))};
    return binary.go.emplace(binary.file, folders).has_users_code(own_code);
  } catch (const BadAddress&) {
    return false;
  }
}

}  // namespace

std::shared_ptr<Binary> users_binary(const std::string& path, const Tracee& process,
                                     OwnCode& own_code) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  auto& all = own_code.all_runs();
  const std::lock_guard lock(all.binaries_mutex);
  const auto [entry, is_new] = all.binaries.try_emplace(
      {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_ctim.tv_sec),
       static_cast<std::uint64_t>(status.st_ctim.tv_nsec)});
  if (is_new) {
    auto binary = std::make_shared<Binary>(path);
    if (read_table(*binary, process, own_code)) entry->second = std::move(binary);
  }
  return entry->second;
}

}  // namespace misfire::tracer
