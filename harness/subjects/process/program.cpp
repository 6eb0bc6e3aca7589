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
bool redirects(std::string_view name, World& world) {
  const auto lower = lowercase(name);
  const auto fits = [&](const std::string& glob) { return glob_matches(glob, lower); };
  return lower.ends_with("_proxy") ||
         std::ranges::any_of(world.servers(), [&](const Server& server) {
           return std::ranges::any_of(server.spec().overriding_variables, fits);
         });
}

std::vector<std::string> environment_with(const Fields& settings, World& world) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto name = text.substr(0, text.find('='));
    if (!redirects(name, world) &&
        std::ranges::find(settings, name, &Fields::value_type::first) == settings.end()) {
      environment.emplace_back(text);
    }
  }
  for (const auto& [name, value] : settings)
    environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

Fields aliases_for(const Bridge& bridge, const Scratch& scratch) {
  Fields aliases{{"$MISFIRE_FOLDER", scratch.path()}};
  for (const auto& [server, listener, opened_as] : bridge.endpoints()) {
    if (listener.port() == 0) continue;
    aliases.emplace_back(fmt::format("<{}>", server.name()),
                         fmt::format("127.0.0.1:{}", listener.port()));
  }
  return aliases;
}

void set_old_answer_aside(const Stage& stage, const AnswerFile& answer_file) {
  answer_file.set_aside();
  for (const auto& leftover : answer_file.leftovers()) {
    stage.warn(fmt::format(
        "{} looks like an old answer file that an earlier misfire could not put back; move it "
        "back or remove it",
        printable(fs::path(leftover).filename().string())));
  }
}

class ChildProcess final : public Subject {
 public:
  explicit ChildProcess(Program program) : program_(std::move(program)) {}

  bool uses_real_sockets() const override { return true; }
  bool on_real_clock() const override { return program_.clock == Clock::real; }

  void run(World& world, const Budget& budget) const override {
    std::optional<AnswerFile> answer_file;
    if (!program_.answer_file.empty()) {
      answer_file.emplace(program_.directory / program_.answer_file,
                          [&] { budget.stop_if_spent(world); });
    }
    const Scratch scratch;
    Bridge bridge(world, scratch.path(),
                  on_real_clock() ? Bridge::Mode::unsupervised : Bridge::Mode::supervised);
    const ClaimSources sources{scratch.path() + "/report.jsonl",
                               answer_file ? answer_file->path() : fs::path(),
                               aliases_for(bridge, scratch), budget.fault_free() == nullptr};
    const auto directory = fs::weakly_canonical(program_.directory);
    const auto temporary = temporary_folder_in(scratch.path());
    fs::create_directory(temporary);

    auto settings = bridge.variables();
    settings.insert(settings.end(), {{"MISFIRE_REPORT", sources.report_file.string()},
                                     {"NO_PROXY", "*"},
                                     {"no_proxy", "*"},
                                     {"DO_NOT_TRACK", "1"},
                                     {"TMPDIR", temporary},
                                     {"TMP", temporary},
                                     {"TEMP", temporary},
                                     {"PWD", directory.string()}});
    Launch launch{program_.argv, environment_with(settings, world), program_.directory.string(),
                  scratch.path(), answer_file ? &*answer_file : nullptr};
    if (!on_real_clock()) prepare_for_simulated_clock(launch, world.seed());
    // Its keeper lives for all the time that the old answer is aside.
    Child child(launch);
    const Stage stage{world, budget, bridge, child};
    if (answer_file) set_old_answer_aside(stage, *answer_file);

    const auto start = std::chrono::steady_clock::now();
    if (on_real_clock()) {
      run_on_real_clock(stage);
    } else {
      const auto written = run_on_simulated_clock(stage, scratch.path(), program_.allowed);
      world.ledger().local_files = read_local_files(written, directory, scratch.path(), sources);
    }
    world.ledger().real_time = std::chrono::steady_clock::now() - start;
    record_claims(world, child, sources);
  }

 private:
  Program program_;
};

}  // namespace

std::shared_ptr<const Subject> child_process(Program program) {
  return std::make_shared<ChildProcess>(std::move(program));
}

}  // namespace misfire
