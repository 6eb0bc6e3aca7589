#include "scenarios/format/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/real/images.hpp"
#include "fakes/providers.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/run/jails.hpp"
#include "harness/report/json.hpp"
#include "scenarios/format/project.hpp"
#include "scenarios/format/read_fault.hpp"
#include "scenarios/format/read_hosts.hpp"
#include "scenarios/format/real_servers.hpp"
#include "scenarios/format/scenario_shape.hpp"
#include "scenarios/format/secret_references.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void read_expectations(const Tree& expect, Scenario& scenario) {
  scenario.expect.violates = expect.value("violates", scenario.expect.violates);
  if (expect.contains("succeeds")) scenario.rules.succeeds = expect["succeeds"].get<bool>();
  if (expect.contains("answer")) scenario.expect.answer = expect["answer"].get<std::string>();
  if (expect.contains("error")) scenario.expect.error = expect["error"].get<std::string>();
  for (const auto& entry : part(expect, "survives")) {
    scenario.rules.survives.push_back(
        entry.is_string() ? Survival{entry.get<std::string>()}
                          : Survival{entry.value("on", ""), entry.value("fault", ""),
                                     entry.value("match", ""), entry.value("always", false)});
  }
  for (const auto& entry : part(expect, "attempts")) {
    auto& attempts = scenario.expect.attempts.emplace_back();
    attempts.address = {.on = entry.value("on", ""), .match = entry.value("match", "")};
    attempts.within = read_duration(entry, "within", 10ms);
    if (entry.contains("count")) attempts.count = entry["count"].get<std::size_t>();
    if (entry.contains("gaps")) attempts.gaps.emplace();
    for (const auto& gap : part(entry, "gaps"))
      attempts.gaps->push_back(read_duration({{"gap", gap}}, "gap"));
  }
}

// Scenarios that were saved by the first releases say "mended" for a built-in client's "fixed".
std::string current_name(std::string_view builtin) {
  return replace_all(builtin, "/mended", "/fixed");
}

std::vector<std::string> with_old_name(std::vector<std::string> builtins, const Tree& root) {
  const auto& name = part(part(root, "client"), "builtin");
  const auto given = name.is_string() ? name.get<std::string>() : "";
  const auto current = current_name(given);
  if (current != given && std::ranges::count(builtins, current) > 0) builtins.push_back(given);
  return builtins;
}

void read_client(const Tree& root, Scenario& scenario) {
  const auto& client = part(root, "client");
  if (client.is_array()) scenario.program.argv = client.get<std::vector<std::string>>();
  if (client.is_object()) scenario.builtin = current_name(client.value("builtin", ""));
  scenario.program.is_started_again = root.value("rerun", false);
  scenario.test = root.value("test", "");
  scenario.program.directory = root.value("workdir", ".");
  scenario.program.answer_file = part(root, "answer").value("file", "");
  if (root.value("clock", "") == "real") scenario.program.clock = Clock::real;
}

void use_real_guest(Scenario& scenario) {
  try {
    check_that_jails_work();
  } catch (const InputError& error) {
    throw InputError(
        concat({error.what(),
                ". That needs Linux 5.11 or later on x86-64, and user namespaces.\n"
                "In Docker, start the container with:\n"
                "  --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
                "--security-opt systempaths=unconfined\n"
                "On GitHub's runners, and on any Ubuntu from 24.04, first run:\n"
                "  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"}));
  }
  auto& guest = *scenario.world.guest;
  guest.make_jail = make_jail;
  guest.busy_limit = scenario.limits.busy;
  for (const auto& [glob, path] : scenario.images)
    guest.images.push_back(guest::load_image(glob, path));
  guest.images.push_back(guest::machine_image());
}

// Adds to `root` what it takes from the scenario in `file`. Paths are then from `folder`.
void extend(Tree& root, const fs::path& file, const fs::path& folder,
            const std::vector<std::string>& builtins, Surroundings surroundings) {
  surroundings.folder = file.parent_path();
  surroundings.may_extend = false;
  surroundings.has_real_guest = false;
  // Read alone first, so that a mistake in it is shown at its own line.
  const auto base =
      parse_scenario(file.string(), read_file(file, document_size_limit), builtins, surroundings);
  const auto shared = shared_part_of(
      base, base.program.root.empty() ? file.parent_path() : base.program.root, folder);
  for (const auto& [key, value] : shared.items()) root.emplace(key, Tree(value));
}

Scenario read_scenario(const std::string& name, std::string text,
                       const std::vector<std::string>& builtins, Surroundings surroundings) {
  Scenario scenario;
  if (const Document given(name, text); given.root().is_object()) {
    auto root = given.root();
    if (part(root, "project_file").is_string())
      surroundings.folder = scenario.program.root =
          find_project(root["project_file"], surroundings.folder);
    if (part(root, "extends").is_string()) {
      const auto file = surroundings.folder / root["extends"].get<std::string>();
      if (!surroundings.may_extend)
        given.fail("extends", "a scenario that is extended cannot extend another");
      if (!is_regular_file(file))
        given.fail("extends", "there is no scenario at " + printable(file.string()));
      const auto is_own = [&](const char* key) { return root.contains(key); };
      if (std::ranges::none_of(shared_keys, is_own)) scenario.world_file = file;
      extend(root, file, surroundings.folder, builtins, surroundings);
      text = to_text(root);
    }
  }
  auto filled = fill_secret_references(text, surroundings.reads_environment);
  scenario.source = text;
  scenario.referred_secrets = std::move(filled.secrets);
  scenario.stand_ins = std::move(filled.stand_ins);
  const Document document(name, std::move(filled.text));
  const auto& root = document.root();
  if (root.is_object() && part(root, "misfire").is_number() && root["misfire"] > format_version) {
    document.fail("misfire",
                  "this file is for a later version of misfire, which you need to read it");
  }
  // The world comes first, because its routes are operations that the rest may name.
  scenario.world = read_world(document);
  read_real_servers(document, surroundings, scenario);
  const auto& providers = scenario.world.providers;
  validate(document, root, scenario_shape(providers, with_old_name(builtins, root)));
  scenario.name = root.value("name", "");
  scenario.seed = root.value("seed", scenario.seed);
  read_client(root, scenario);
  scenario.program.environment = read_environment(document);
  scenario.program.hosts = read_hosts(document, providers);
  scenario.faults = PlanReader(providers).read(document);
  for (const auto& entry : part(root, "faults")) {
    const auto& origin = scenario.origins.emplace_back(read_origin(entry));
    for (const auto& function : origin ? origin->functions : std::vector<std::string>{})
      scenario.program.named_files.push_back(function.substr(0, function.find(':')));
  }
  scenario.rules.ignored_lines = part(root, "answer").value("ignore", scenario.rules.ignored_lines);
  scenario.rules.ignored_files =
      part(root, "answer").value("ignore_files", scenario.rules.ignored_files);
  const auto& limits = part(root, "limits");
  if (limits.contains("time")) scenario.limits.time = read_duration(limits, "time");
  if (limits.contains("busy")) scenario.limits.busy = read_duration(limits, "busy");
  if (limits.contains("requests")) scenario.limits.requests = limits["requests"].get<std::size_t>();
  read_expectations(part(root, "expect"), scenario);
  for (const auto& [glob, path] : part(part(root, "world"), "images").items())
    scenario.images.emplace_back(glob, surroundings.folder / path.get<std::string>());
  if (surroundings.has_real_guest.value_or(root.value("guest", "") == "real")) {
    if (!surroundings.reads_environment && !surroundings.has_real_guest)
      document.fail("guest", "only misfire serve --guest real lets a sent scenario run programs");
    use_real_guest(scenario);
  }
  return scenario;
}

}  // namespace

Scenario parse_scenario(const std::string& name, std::string_view text,
                        const std::vector<std::string>& builtins,
                        const Surroundings& surroundings) try {
  return read_scenario(name, std::string(text), builtins, surroundings);
} catch (const InputError& error) {
  // It may quote the text.
  auto secrets = fill_secret_references(text, surroundings.reads_environment).secrets;
  note_text(text, secrets);
  throw InputError(Secrets(std::move(secrets)).hide(error.what()));
}

Scenario load_scenario(const fs::path& file, const std::vector<std::string>& builtins,
                       Surroundings surroundings) {
  surroundings.folder = file.parent_path();
  auto scenario =
      parse_scenario(file.string(), read_file(file, document_size_limit), builtins, surroundings);
  scenario.file = file;
  if (scenario.name.empty()) scenario.name = file.stem().string();
  auto& program = scenario.program;
  program.directory =
      (program.root.empty() ? file.parent_path() : program.root) / program.directory;
  if (!Document(scenario.name, scenario.source).root().contains("extends"))
    scenario.world_file = file;
  return scenario;
}

Tree shared_part_of(const Scenario& scenario, const fs::path& from, const fs::path& to) {
  const Document source(scenario.name, scenario.source);
  auto shared = Tree::object();
  for (const char* key : shared_keys) {
    if (source.root().contains(key)) shared[key] = source.root()[key];
  }
  if (const auto& service = scenario.program.service) {
    shared["service"]["workdir"] = path_from(to, service->directory);
    if (const auto openapi = shared["service"].value("openapi", ""); !openapi.empty())
      shared["service"]["openapi"] = path_from(to, from / openapi);
  }
  for (const auto& [glob, path] : scenario.images)
    shared["world"]["images"][glob] = path_from(to, path);
  return shared;
}

SecretList secrets_of(const Scenario& scenario) {
  auto list = secrets_in_environment();
  list.insert(scenario.referred_secrets.begin(), scenario.referred_secrets.end());
  const auto& program = scenario.program;
  note_text(scenario.source, list);
  note_arguments(program.argv, list);
  if (program.service) note_arguments(program.service->argv, list);
  for (const auto& [name, value] : program.environment) note_setting(name, value, list);
  return list;
}

void check_plan(const Plan& plan, const WorldSpec& world) {
  const Document document("the plan", to_text({{"faults", to_json(plan)}}));
  const auto read = PlanReader(world.providers).read(document);
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (read[i] != plan[i])
      document.fail(child_path("faults", i), "give durations as std::chrono values, not as text");
  }
}

bool named_like_a_scenario(const fs::path& file) {
  return file.extension() == ".json" || file.extension() == ".jsonc";
}

std::vector<fs::path> scenario_files(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(path); entry != fs::end(entry); ++entry) {
    // A client's own package may lie beside its scenarios.
    const auto name = entry->path().filename().string();
    if (name.starts_with('.') || name == "node_modules" || name == "package.json" ||
        name == "package-lock.json") {
      entry.disable_recursion_pending();
    } else if (named_like_a_scenario(entry->path())) {
      files.push_back(entry->path());
    }
  }
  if (files.empty())
    throw InputError(fmt::format("there is no scenario (*.json) in {}", path.string()));
  std::ranges::sort(files);
  return files;
}

}  // namespace misfire
