#include "harness/clients/tracer/children/child_key.hpp"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"

namespace misfire::tracer {

std::optional<struct stat> status_of_descriptor(const Tracee& process, int descriptor) {
  struct stat status {};
  if (stat(process.proc(fmt::format("fd/{}", descriptor)).c_str(), &status) != 0 ||
      (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)))
    return std::nullopt;
  return status;
}

ProgramSetup::ProgramSetup(const Tracee& process, const Particulars& particulars,
                           const files::View& view) {
  struct stat program {};
  stat(process.proc("exe").c_str(), &program);
  const auto environment = read_proc(process.proc("environ"));
  auto text = fmt::format("{} {}\n{}\n{}\n", program.st_dev, program.st_ino,
                          view.path_of(files::link_text(process.proc("cwd"))),
                          read_proc(process.proc("cmdline")));
  std::set<int> descriptors;
  std::error_code is_gone;
  for (const auto& entry : std::filesystem::directory_iterator(process.proc("fd"), is_gone))
    descriptors.insert(std::stoi(entry.path().filename()));
  for (const int descriptor : descriptors) {
    const auto status = status_of_descriptor(process, descriptor);
    if (!status) continue;
    const int lowest =
        inherited.try_emplace({status->st_dev, status->st_ino}, descriptor).first->second;
    text += fmt::format("{} {} {}\n", descriptor, lowest, status->st_mode & S_IFMT);
  }
  key = stable_hash(particulars.hide(text) + particulars.changes_in(split(environment, '\0')));
}

}  // namespace misfire::tracer
