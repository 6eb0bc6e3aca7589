#include "cli/report_paths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fakes/kit/document.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

// Each path, and what it is to this command.
using FilesInUse = std::vector<std::pair<fs::path, std::string>>;

bool is_existing_file(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown);
}

// The file names in `--config=FILE`, `@FILE` or a line of shell, among other words.
std::set<std::string> words_in(std::string argument) {
  std::ranges::replace_if(
      argument,
      [](char letter) {
        return contains("\t\n=@,;:|&<>()'\"", {&letter, 1});
      },
      ' ');
  const auto words = split(argument, ' ');
  return {words.begin(), words.end()};
}

void add_client_files(const Program& program, FilesInUse& files) {
  if (program.argv.empty()) return;
  if (!program.answer_file.empty())
    files.emplace_back(program.directory / program.answer_file, "the client's answer file");
  const auto& name = program.argv.front();
  const char* search_path = std::getenv("PATH");
  if (search_path != nullptr && !contains(name, "/")) {
    for (const auto folder : split(search_path, ':')) {
      const auto path = program.directory / folder / name;
      if (is_existing_file(path)) files.emplace_back(path, "the client's program");
    }
  }
  constexpr const char* role = "a file in the client's command";
  for (const auto& argument : program.argv) {
    files.emplace_back(program.directory / argument, role);
    files.emplace_back(program.directory / argument.substr(argument.find('=') + 1), role);
    for (const auto& word : words_in(argument)) {
      const auto path = program.directory / word;
      if (is_existing_file(path)) files.emplace_back(path, role);
    }
  }
}

FilesInUse inputs_of(const Options& options, std::span<const Scenario> scenarios) {
  FilesInUse files;
  if (!options.known.empty()) files.emplace_back(options.known, "the known-findings file");
  if (options.command == "merge") {
    for (const auto& file : options.files) files.emplace_back(file, "a report to merge");
  }
  for (const auto& scenario : scenarios) {
    if (!scenario.file.empty()) files.emplace_back(scenario.file, "a scenario of this run");
    add_client_files(scenario.program, files);
    if (const auto& service = scenario.program.service)
      add_client_files({service->argv, service->directory}, files);
  }
  return files;
}

// `misfire run --json *.json` hands the first input to the flag, so only its content can tell.
// Empty if it holds no input.
std::string_view input_held_by(const fs::path& path, bool merging) {
  if (!is_existing_file(path) || fs::file_size(path) > document_size_limit) return {};
  const auto text = read_file(path, document_size_limit);
  if (!contains(text, "\"misfire\"") || trim(text).starts_with('<')) return {};
  const auto root =
      nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  // A scenario with a typo is still somebody's work.
  if (root.is_discarded()) return contains(text, "\"verdict\"") ? "" : "a scenario";
  if (!root.contains("misfire")) return {};
  if (root.contains("verdict")) return merging && root.contains("shard") ? "a shard's report" : "";
  return root.contains("known") ? "a known-findings file" : "a scenario";
}

}  // namespace

void check_report_paths(const Options& options, std::span<const Scenario> scenarios) {
  auto in_use = inputs_of(options, scenarios);
  for (const auto& [flag, path] :
       {std::pair("--json", options.json), {"--junit", options.junit}, {"--html", options.html}}) {
    std::error_code unknown;
    // Writing to a pipe or a device replaces nothing.
    if (path.empty() || fs::is_other(path, unknown)) continue;
    std::string_view role;
    for (const auto& [other, its_role] : in_use) {
      if (role.empty() && same_file(path, other)) role = its_role;
    }
    if (role.empty()) role = input_held_by(path, options.command == "merge");
    if (!role.empty()) {
      throw InputError(fmt::format("{} {} would replace {}; give the report a file of its own",
                                   flag, printable(path), role));
    }
    in_use.emplace_back(path, fmt::format("the report of {}", flag));
  }
}

}  // namespace misfire
