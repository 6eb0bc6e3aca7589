#include "harness/subjects/process/program.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/subjects/process/claims.hpp"
#include "harness/subjects/process/clocks.hpp"
#include "harness/subjects/process/scratch.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

// Inherited settings that would send a client somewhere else than to the fakes.
bool redirects(std::string_view name) {
  const auto lower = lowercase(name);
  return lower.ends_with("_proxy") || lower == "node_use_env_proxy" || lower == "docker_context" ||
         lower.starts_with("docker_tls") || lower == "docker_cert_path" ||
         lower == "docker_api_version" || lower == "bl_region" || lower.starts_with("e2b_") ||
         lower.starts_with("kubernetes_service_");
}

std::vector<std::string> environment_with(const Fields& settings) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto name = text.substr(0, text.find('='));
    if (!redirects(name) &&
        std::ranges::find(settings, name, &Fields::value_type::first) == settings.end()) {
      environment.emplace_back(text);
    }
  }
  for (const auto& [name, value] : settings)
    environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

// Moves a file out of the way for one run, so that an old answer is neither read nor lost.
class SetAside {
 public:
  explicit SetAside(fs::path path)
      : path_(std::move(path)), aside_(path_.string() + ".misfire-kept") {
    // One that is already aside was left by a misfire that was killed.
    if (!path_.empty() && !fs::exists(aside_, ignored_)) fs::rename(path_, aside_, ignored_);
    if (!path_.empty()) fs::remove(path_, ignored_);
  }
  SetAside(const SetAside&) = delete;
  SetAside& operator=(const SetAside&) = delete;
  ~SetAside() {
    if (path_.empty()) return;
    fs::remove(path_, ignored_);
    fs::rename(aside_, path_, ignored_);
  }

 private:
  fs::path path_;
  fs::path aside_;
  std::error_code ignored_;
};

class ChildProcess final : public Subject {
 public:
  explicit ChildProcess(Program program) : program_(std::move(program)) {}

  bool uses_real_sockets() const override { return true; }
  bool on_real_clock() const override { return program_.clock == Clock::real; }

  void run(World& world, const Budget& budget) const override {
    const Scratch scratch;
    Bridge bridge(world, scratch.path(),
                  on_real_clock() ? Bridge::Mode::unsupervised : Bridge::Mode::supervised);
    ClaimSources sources{
        scratch.path() + "/report.jsonl", {}, {{"$MISFIRE_FOLDER", scratch.path()}}};
    sources.fault_free = budget.fault_free() == nullptr;
    if (!program_.answer_file.empty())
      sources.answer_file = program_.directory / program_.answer_file;
    for (const auto& door : bridge.doors()) {
      if (door.listener.port() == 0) continue;
      sources.aliases.emplace_back(fmt::format("<{}>", door.server.name()),
                                   fmt::format("127.0.0.1:{}", door.listener.port()));
    }
    const SetAside old_answer(sources.answer_file);

    auto settings = bridge.variables();
    settings.insert(settings.end(), {{"MISFIRE_REPORT", sources.report_file.string()},
                                     {"NO_PROXY", "*"},
                                     {"no_proxy", "*"},
                                     {"DO_NOT_TRACK", "1"},
                                     {"PWD", fs::weakly_canonical(program_.directory).string()}});
    Launch launch{program_.argv, environment_with(settings), program_.directory.string(),
                  scratch.path()};
    const Stage stage{world, budget, bridge};
    const auto exit = on_real_clock()
                          ? run_on_real_clock(stage, launch)
                          : run_on_simulated_clock(stage, std::move(launch), program_.allowed);
    record_claims(world, exit, sources);
  }

 private:
  Program program_;
};

}  // namespace

std::shared_ptr<const Subject> child_process(Program program) {
  return std::make_shared<ChildProcess>(std::move(program));
}

}  // namespace misfire
