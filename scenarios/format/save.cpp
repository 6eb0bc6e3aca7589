#include "scenarios/format/save.hpp"

#include <fmt/format.h>

#include "fakes/kit/document.hpp"
#include "harness/base/files.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/process/own_code.hpp"
#include "harness/clients/process/view_setup.hpp"
#include "harness/report/json.hpp"
#include "scenarios/format/project.hpp"
#include "scenarios/format/read_fault.hpp"
#include "scenarios/format/secret_references.hpp"

namespace misfire {

namespace fs = std::filesystem;

namespace {

// Empty unless it is a file in the project.
std::string name_in(const fs::path& root, const fs::path& file) {
  std::error_code missing;
  const bool is_there = is_regular_file(file, missing) && is_within(real_path_of(file), root);
  return is_there ? path_from(root, file) : "";
}

// A file by which the project's root is found again. Empty if there is none.
std::string file_that_marks(const fs::path& root, const Scenario& scenario,
                            const Finding& finding) {
  if (!scenario.builtin.empty()) return name_in(root, scenario.world_file);
  std::vector<fs::path> files;
  for (const auto& word : scenario.program.argv) files.push_back(scenario.program.directory / word);
  if (finding.site) files.push_back(root / finding.site->file);
  files.push_back(scenario.world_file);
  for (const auto& file : files) {
    if (auto name = name_in(root, file); !name.empty()) return name;
  }
  return exists(root / ".git") ? ".git" : "";
}

// With the project's own paths made relative. A link is kept, as a virtual environment's Python is.
std::vector<std::string> portable_command(const Program& program, const fs::path& root) {
  auto words = program.argv;
  for (auto& word : words) {
    const auto path = fs::path(word).lexically_normal();
    if (!path.is_absolute() || !is_within(path, root) || !root.has_relative_path()) continue;
    word = path.lexically_relative(real_path_of(program.directory / "."));
    if (!contains(word, "/") && &word == words.data()) word.insert(0, "./");
  }
  return words;
}

Tree faults_of(const Finding& finding, const Scenario& scenario) {
  auto faults = to_json(finding.faults);
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const bool is_searched = finding.rank == Rank{} || i >= scenario.origins.size();
    const auto& origins = is_searched ? finding.origins : scenario.origins;
    if (i >= origins.size() || !origins[i]) continue;
    faults[i]["nth"] = origins[i]->nth;
    if (origins[i]->nth == 1) faults[i].erase("nth");
    faults[i]["from"] = to_json(*origins[i]);
  }
  return faults;
}

}  // namespace

std::string name_of(const Finding& finding) {
  const auto& faults = finding.faults;
  return finding.violation.invariant +
         (faults.empty() ? "-no-fault"
                         : fmt::format("-{}-{}", faults.back().on, faults.back().fault));
}

fs::path save_finding(const Scenario& scenario, const Finding& finding, const Secrets& secrets,
                      const fs::path& folder) {
  const auto name = name_of(finding);
  const auto& program = scenario.program;
  const auto root = program.root.empty() ? project_root_of(program.directory) : program.root;
  // From a folder outside the project, the project could not be found again.
  const bool is_near = is_within(real_path_of(folder), root) || is_within(fs::current_path(), root);
  const auto project_file = is_near ? file_that_marks(root, scenario, finding) : "";
  const auto& start = project_file.empty() ? folder : root;
  Tree saved{{"misfire", format_version}, {"name", name}, {"about", finding.violation.message}};
  if (!project_file.empty()) saved["project_file"] = project_file;
  const auto shared =
      shared_part_of(scenario, program.root.empty() ? scenario.file.parent_path() : root, start);
  const auto world_file = name_in(root, scenario.world_file);
  // What lies among the findings may be cleared away with them.
  const bool refers =
      !shared.empty() && !project_file.empty() && !world_file.empty() &&
      (name_in(real_path_of(folder), scenario.world_file).empty() || same_file(folder, root));
  if (refers) saved["extends"] = world_file;
  if (scenario.builtin.empty()) {
    saved["client"] = portable_command(program, root);
    if (!scenario.test.empty()) saved["test"] = scenario.test;
    saved["workdir"] = path_from(start, program.directory);
    if (program.clock == Clock::real && program.upstreams.empty()) saved["clock"] = "real";
  } else {
    saved["client"] = {{"builtin", scenario.builtin}};
  }
  if (scenario.has_real_guest()) saved["guest"] = "real";
  if (program.is_started_again) saved["rerun"] = true;
  if (scenario.seed != 0) saved["seed"] = scenario.seed;
  if (!refers) saved.update(shared);
  saved["faults"] = faults_of(finding, scenario);
  const Document source(scenario.name, scenario.source);
  // Other expectations were about the scenario's own faults.
  if (finding.success_demanded || scenario.rules.succeeds == false) {
    saved["expect"]["succeeds"] = finding.success_demanded;
  }
  const auto& expect = part(source.root(), "expect");
  if (expect.contains("survives")) saved["expect"]["survives"] = expect["survives"];
  refer_to_secrets(saved, secrets);
  return save_new_file(folder, name, to_text(saved));
}

}  // namespace misfire
