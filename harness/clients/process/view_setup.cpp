#include "harness/clients/process/view_setup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/clients/files/backstop.hpp"
#include "harness/clients/process/all_runs.hpp"
#include "harness/clients/ssh/client_files.hpp"
#include "harness/clients/tls/hosts.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

bool shares_everything(const Program& program) {
  return std::ranges::count(program.shared_paths, "/") > 0;
}

std::string answer_path_of(const Program& program) {
  if (program.answer_file.empty()) return "";
  const auto given = program.directory / program.answer_file;
  const auto path = fs::path(real_path_of(absolute(given).parent_path())) / given.filename();
  const auto refuse = [&](std::string_view reason) {
    throw InputError(
        fmt::format("cannot use {} as the answer file: {}", printable(path.string()), reason));
  };
  if (const auto found = status(path); exists(found) && !is_regular_file(found))
    refuse("it is not a plain file");
  if (!is_traced(program) && exists(symlink_status(path)))
    refuse("it is already there, and without the private view a run would replace it");
  return path;
}

// Abseil, and so Node 24 and gRPC, measures the CPU's cycle counter against the clock the first
// time that a lock is contended. Against a simulated clock it never settles, and sleeps for 255 ms
// at a moment that thread order picks. It skips all that if the kernel publishes the frequency.
constexpr std::string_view cycle_frequency_file = "/sys/devices/system/cpu/cpu0/tsc_freq_khz";

}  // namespace

std::string real_path_of(const fs::path& path) {
  const auto real = fs::weakly_canonical(fs::absolute(path));
  return real.has_filename() ? real : real.parent_path();
}

bool is_traced(const Program& program) {
  return program.clock == Clock::simulated ||
         (!program.all_runs->cannot_trace && !shares_everything(program));
}

files::View::Setup view_setup(const Program& program, const std::string& folder, Duration start,
                              bool must_see_every_call) {
  files::View::Setup setup{folder, program.shared_paths, "", answer_path_of(program)};
  setup.sees_every_call = must_see_every_call || program.all_runs->files.needs_every_call() ||
                          program.hosts || program.service || !setup.shared.empty() ||
                          !setup.answer_file.empty();
  // Node checks each entry against its source's content, so no run can mislead the next.
  if (const char* cache = std::getenv("NODE_COMPILE_CACHE"); cache != nullptr && *cache != '\0')
    setup.cache = real_path_of(program.directory / cache);
  setup.stand_in_folder = [folder](std::string_view path) {
    return is_users_ssh_folder(path) ? std::optional(ssh_folder_in(folder)) : std::nullopt;
  };
  if (program.clock == Clock::real) return setup;
  setup.date = run_epoch + start;
  setup.stand_in = [&program](std::string_view path) -> std::optional<std::string> {
    if (path == cycle_frequency_file) return "3000000\n";
    if (!program.hosts) return std::nullopt;
    return program.hosts->stand_in_for(path, /*with_public_roots=*/!program.allowed.empty());
  };
  return setup;
}

Descriptor backstop_of(const Program& program, const files::View& view) {
  if (shares_everything(program)) return {};
  const auto& setup = view.setup();
  std::vector<std::string> writable(view.open_pipes().begin(), view.open_pipes().end());
  writable.push_back(setup.folder);
  if (!setup.cache.empty()) writable.push_back(setup.cache);
  // The shared path may itself be removed or replaced. With no view to tell it from its neighbours,
  // only what is in it may be.
  for (const auto& path : setup.shared)
    writable.push_back(is_traced(program) ? fs::path(path).parent_path().string() : path);
  return files::backstop_for(writable);
}

}  // namespace misfire
