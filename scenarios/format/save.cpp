#include "scenarios/format/save.hpp"

#include <fmt/format.h>

#include "fakes/kit/document.hpp"
#include "harness/base/files.hpp"
#include "harness/report/json.hpp"
#include "scenarios/format/secret_references.hpp"

namespace misfire {

namespace fs = std::filesystem;

std::string name_of(const Finding& finding) {
  const auto& faults = finding.faults;
  return finding.violation.invariant +
         (faults.empty() ? "-no-fault"
                         : fmt::format("-{}-{}", faults.back().on, faults.back().fault));
}

fs::path save_finding(const Scenario& scenario, const Finding& finding, const Secrets& secrets,
                      const fs::path& folder) {
  const auto& faults = finding.faults;
  const auto name = name_of(finding);
  const auto from_there = [&](const fs::path& path) {
    return fs::relative(fs::absolute(path), fs::absolute(folder)).string();
  };
  Tree saved{{"misfire", format_version}, {"name", name}, {"about", finding.violation.message}};
  if (scenario.builtin.empty()) {
    saved["client"] = scenario.program.argv;
    saved["workdir"] = from_there(scenario.program.directory);
    if (scenario.program.clock == Clock::real && scenario.program.upstreams.empty())
      saved["clock"] = "real";
  } else {
    saved["client"] = {{"builtin", scenario.builtin}};
  }
  if (scenario.seed != 0) saved["seed"] = scenario.seed;

  const Document source(scenario.name, scenario.source);
  for (const char* key : {"env", "service", "world", "answer", "limits"}) {
    if (source.root().contains(key)) saved[key] = source.root()[key];
  }
  if (const auto& service = scenario.program.service) {
    saved["service"]["workdir"] = from_there(service->directory);
    if (const auto openapi = saved["service"].value("openapi", ""); !openapi.empty())
      saved["service"]["openapi"] = from_there(scenario.file.parent_path() / openapi);
  }
  saved["faults"] = to_json(faults);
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
