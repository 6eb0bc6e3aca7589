#include "harness/subjects/process/site.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"
#include "harness/subjects/process/placeholders.hpp"
#include "harness/subjects/process/runtimes.hpp"
#include "harness/subjects/tls/hosts.hpp"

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
  // Go puts a socket's path in the URL of an error.
  Fields aliases{{"$MISFIRE_FOLDER", scratch.path()},
                 {"$MISFIRE_FOLDER", replace_all(scratch.path(), "/", "%2F")},
                 {"", std::string(note_of_tuning)},
                 {"", std::string(note_of_trust)}};
  for (const auto& [server, listener, opened_as] : bridge.endpoints()) {
    if (listener.port() == 0) continue;
    aliases.emplace_back(fmt::format("<{}>", server.name()),
                         fmt::format("127.0.0.1:{}", listener.port()));
  }
  return aliases;
}

// A scenario may set any of these itself.
Fields settings_with(Fields variables, const std::string& scratch, const std::string& directory) {
  const auto temporary = temporary_folder_in(scratch);
  for (auto& usual : Fields{{"NO_PROXY", "*"},
                            {"no_proxy", "*"},
                            {"DO_NOT_TRACK", "1"},
                            {"TMPDIR", temporary},
                            {"TMP", temporary},
                            {"TEMP", temporary},
                            {"PWD", directory}}) {
    if (std::ranges::count(variables, usual.first, &Fields::value_type::first) == 0)
      variables.push_back(std::move(usual));
  }
  return variables;
}

void set_old_answer_aside(World& world, const AnswerFile& answer_file) {
  answer_file.set_aside();
  for (const auto& leftover : answer_file.leftovers()) {
    world.record().warn(fmt::format(
        "{} looks like an old answer file that an earlier misfire could not put back; move it "
        "back or remove it",
        printable(fs::path(leftover).filename().string())));
  }
}

std::unique_ptr<AnswerFile> lock_answer_file(const Program& program, World& world,
                                             const Budget& budget) {
  if (program.answer_file.empty()) return nullptr;
  return std::make_unique<AnswerFile>(program.directory / program.answer_file,
                                      [&] { budget.stop_if_spent(world); });
}

}  // namespace

Site::Site(const Program& program, World& world, const Budget& budget, Teardown teardown)
    : program_(program),
      directory_(fs::weakly_canonical(program.directory)),
      answer_file_(lock_answer_file(program, world, budget)),
      bridge_(world, folder(),
              program.clock == Clock::real ? Bridge::Mode::unsupervised : Bridge::Mode::supervised,
              program),
      sources_{folder() + "/report.jsonl", answer_file_ ? answer_file_->path() : fs::path(),
               aliases_for(bridge_, scratch_), budget.fault_free() == nullptr},
      child_(launch(world, teardown)) {
  if (answer_file_) set_old_answer_aside(world, *answer_file_);
  if (program.service) service_.emplace(*program.service, launch_of_service(world));
}

Launch Site::launch(World& world, Teardown teardown) const {
  fs::create_directory(temporary_folder_in(folder()));
  auto settings = settings_with(bridge_.variables(), folder(), directory_);
  settings.emplace_back("MISFIRE_REPORT", sources_.report_file.string());
  Launch launch{program_.argv, environment_with(settings, world), program_.directory.string(),
                folder(), answer_file_.get()};
  if (program_.clock == Clock::real) return launch;
  launch.filter = filter_for_simulated_clock({.at_reads = program_.hosts != nullptr});
  tune_runtimes(launch, world.seed());
  if (program_.hosts) have_java_trust(launch, Hosts::java_key_store_in(folder()));
  if (teardown == Teardown::quick) shorten_teardown(launch);
  return launch;
}

Launch Site::launch_of_service(World& world) const {
  const auto own = folder() + "/service";
  auto variables = bridge_.variables();
  std::erase_if(variables, [](const auto& variable) { return variable.first == "PORT"; });
  variables.emplace_back("PORT", std::to_string(service_port));
  Launch launch{
      program_.service->argv,
      {},
      own + "/work",
      own,
      nullptr,
      filter_for_simulated_clock({.at_exec = true, .at_reads = program_.hosts != nullptr}),
      /*is_a_service=*/true};
  for (auto& word : launch.argv) word = fill_placeholders(word, variables);
  // Or its last words would still be in its buffer when they are wanted.
  variables.emplace_back("PYTHONUNBUFFERED", "1");
  launch.environment = environment_with(settings_with(variables, own, launch.directory), world);
  tune_runtimes(launch, Random(world.seed(), "service").next());
  if (program_.hosts) have_java_trust(launch, Hosts::java_key_store_in(folder()));
  return launch;
}

void Site::clear_up_upstreams(World& world) {
  for (const auto& [provider, address] : program_.upstreams) {
    // What a request made is known only from its reply.
    const bool knows_all = bridge_.proxy().drain();
    world.server(provider).provider().finish();
    if (!bridge_.proxy().drain() || !knows_all)
      world.record().warn(
          fmt::format("{} was slow to answer, so a run may have left something there", address));
  }
}

void Site::run(World& world, const Budget& budget, Course& course) {
  const Stage stage{
      world, budget, bridge_, child_, world.conditions().start, service_ ? &*service_ : nullptr};
  const auto start = std::chrono::steady_clock::now();
  if (answer_file_ && course.from != nullptr) answer_file_->remove_last_answer();
  if (program_.clock == Clock::real) {
    try {
      run_on_real_clock(stage);
    } catch (...) {
      clear_up_upstreams(world);
      throw;
    }
    clear_up_upstreams(world);
  } else {
    const auto written = run_on_simulated_clock(stage, folder(), program_.allowed, course);
    if (course.stop_at) return;
    // A reply may tell the client where it has connected to, or where a real server runs.
    for (auto& call : world.ledger().calls) {
      if (contains(call.body, "127.0.0.1:") || service_)
        call.body = sources_.with_aliases(std::move(call.body));
    }
    world.ledger().local_files = read_local_files(written, directory_, folder(), sources_);
  }
  world.ledger().real_time = std::chrono::steady_clock::now() - start;
  record_claims(world, child_, sources_);
}

}  // namespace misfire
