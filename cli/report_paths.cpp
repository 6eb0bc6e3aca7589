#include "cli/report_paths.hpp"

#include <fmt/format.h>

#include <fstream>

#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

// Each path, and what it is to this command.
using FilesInUse = std::vector<std::pair<fs::path, std::string>>;

struct ReportKind {
  std::string_view flag;
  std::string Options::*path;
  // A glob on the start of such a report from any release, with its white space taken out.
  const char* start;
};

constexpr ReportKind report_kinds[] = {
    {"--json", &Options::json, R"({"misfire":?,"verdict":*)"},
    {"--junit", &Options::junit, R"(<?xml*><testsuitesname="misfire"*)"},
    {"--sarif", &Options::sarif, R"({"$schema":*"driver":{"name":"misfire",*)"},
    {"--html", &Options::html, "<!doctypehtml>*<title>misfirereport</title>*"},
};

FilesInUse inputs_of(const Options& options, std::span<const Scenario> scenarios) {
  FilesInUse files;
  if (!options.known.empty()) files.emplace_back(options.known, "the known-findings file");
  if (options.command == "merge") {
    for (const auto& file : options.files) files.emplace_back(file, "a report to merge");
  }
  for (const auto& scenario : scenarios) {
    if (!scenario.file.empty()) files.emplace_back(scenario.file, "a scenario of this run");
    if (const auto& program = scenario.program; !program.answer_file.empty())
      files.emplace_back(program.directory / program.answer_file, "the client's answer file");
  }
  return files;
}

// `misfire run --json *.json` hands the first input to the flag, so only its content can tell.
// Returns what the file holds that must be kept, or an empty string.
std::string content_to_keep(const fs::path& path, const ReportKind& kind, bool merging) {
  if (!would_lose_content(path)) return "";
  std::string start(1024, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  std::erase_if(start, [](char byte) { return contains(" \t\r\n", {&byte, 1}); });
  if (!glob_matches(kind.start, start))
    return fmt::format("a file that is not an earlier {} report", kind.flag);
  return merging && contains(start, R"("shard":{)") ? "a shard's report" : "";
}

}  // namespace

void check_report_paths(const Options& options, std::span<const Scenario> scenarios) {
  auto in_use = inputs_of(options, scenarios);
  for (const auto& kind : report_kinds) {
    const auto& path = options.*kind.path;
    std::error_code unknown;
    // Writing to a pipe or a device replaces nothing.
    if (path.empty() || fs::is_other(path, unknown)) continue;
    std::string role;
    for (const auto& [other, its_role] : in_use) {
      if (role.empty() && same_file(path, other)) role = its_role;
    }
    if (role.empty()) role = content_to_keep(path, kind, options.command == "merge");
    if (!role.empty()) {
      throw InputError(fmt::format("{} {} would replace {}; give the report a file of its own",
                                   kind.flag, printable(path), role));
    }
    in_use.emplace_back(path, fmt::format("the report of {}", kind.flag));
  }
}

}  // namespace misfire
