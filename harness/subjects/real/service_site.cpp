#include "harness/subjects/real/service_site.hpp"

#include <fmt/format.h>

#include "harness/base/input_error.hpp"
#include "harness/subjects/process/local_files.hpp"
#include "harness/subjects/process/scratch.hpp"

namespace misfire {

ServiceSite::ServiceSite(const Service& service, Launch launch)
    : service_(service), launch_(std::move(launch)), first_(prepared()) {}

const Launch& ServiceSite::prepared() const {
  empty_folders();
  return launch_;
}

// Links let the command find its code as it does at home, while new files stay in this run.
void ServiceSite::empty_folders() const {
  namespace fs = std::filesystem;
  for (const auto& path : {working_folder(), temporary_folder_in(folder())}) {
    remove_tree(path);
    fs::create_directories(path);
  }
  std::error_code failed;
  const auto home = fs::canonical(service_.directory, failed);
  for (fs::directory_iterator entry(home, failed), end; entry != end; entry.increment(failed))
    fs::create_symlink(entry->path(), working_folder() / entry->path().filename());
  if (failed) {
    throw InputError(fmt::format("cannot run the service in {}: {}", service_.directory.string(),
                                 failed.message()));
  }
}

}  // namespace misfire
