#include "cli/keep_files.hpp"

#include <fmt/format.h>

#include "cli/progress.hpp"
#include "harness/base/files.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/format/save.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

void keep_run(const std::shared_ptr<const KeptFiles>& files, const fs::path& folder,
              const std::string& name) {
  if (!files || files->empty()) return;
  fs::create_directories(folder);
  auto own = folder / name;
  for (int copy = 2; fs::exists(fs::symlink_status(own)) || !fs::create_directory(own); ++copy)
    own = folder / fmt::format("{}-{}", name, copy);
  for (const auto& [path, mode, content] : *files) {
    // It may be a key that only its owner could read.
    fs::permissions(own, fs::perms::owner_all);
    write_file(own / path, content);
    fs::permissions(own / path, static_cast<fs::perms>(mode) | fs::perms::owner_read);
  }
  Progress(std::nullopt)
      .say(fmt::format("saved {} in {}", counted(files->size(), "file"), printable(own.string())));
}

}  // namespace

void keep_files(const Outcome& outcome, const fs::path& folder) {
  keep_run(outcome.fault_free_files, folder, "fault-free");
  if (outcome.files != outcome.fault_free_files) keep_run(outcome.files, folder, "scenario");
  for (const auto& finding : outcome.findings) {
    if (finding.files != outcome.files) keep_run(finding.files, folder, name_of(finding));
  }
}

}  // namespace misfire
