#include "harness/clients/run/client_instance.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/clients/process/local_files.hpp"
#include "harness/clients/process/placeholders.hpp"
#include "harness/clients/runtimes/runtimes.hpp"
#include "harness/clients/tls/hosts.hpp"
#include "harness/sim/random.hpp"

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
  for (const auto& [server, listener, opened_as, ssh_host] : bridge.endpoints()) {
    if (listener.port() == 0) continue;
    aliases.emplace_back(fmt::format("<{}>", server.name()),
                         fmt::format("127.0.0.1:{}", listener.port()));
    if (ssh_host) {
      aliases.emplace_back(fmt::format("port <{}>", server.name()),
                           fmt::format("port {}", listener.port()));
    }
  }
  return aliases;
}

// A scenario may set any of these itself.
Fields settings_with(Fields variables, const std::string& scratch, const std::string& directory) {
  const auto temporary = temporary_folder_in(scratch);
  for (auto& fallback : Fields{{"NO_PROXY", "*"},
                               {"no_proxy", "*"},
                               {"DO_NOT_TRACK", "1"},
                               {"TMPDIR", temporary},
                               {"TMP", temporary},
                               {"TEMP", temporary},
                               {"PWD", directory}}) {
    if (std::ranges::count(variables, fallback.first, &Fields::value_type::first) == 0)
      variables.push_back(std::move(fallback));
  }
  return variables;
}

Launch with_teardown(Launch launch, Teardown teardown) {
  if (teardown == Teardown::quick) shorten_teardown(launch);
  return launch;
}

}  // namespace

ClientInstance::ClientInstance(const Program& program, World& world, const Budget& budget,
                               Teardown teardown, bool records_children)
    : program_(program),
      directory_(fs::weakly_canonical(program.directory)),
      turn_(*program.all_runs),
      view_(view_setup(program, folder(), world.conditions().start, records_children),
            program.all_runs->files),
      backstop_(backstop_of(program, view_)),
      bridge_(world, folder(),
              program.clock == Clock::real ? Bridge::Mode::unsupervised : Bridge::Mode::supervised,
              program),
      sources_{view_,
               folder() + "/report.jsonl",
               view_.setup().answer_file,
               aliases_for(bridge_, scratch_),
               budget.fault_free() == nullptr,
               program.read_claims},
      usual_launch_(launch(world, records_children)),
      launch_(with_teardown(usual_launch_, teardown)) {
  bridge_.ask_before_binding([this] { return turn_.take(); });
  if (program.service) service_.emplace(*program.service, launch_of_service(world));
}

Launch ClientInstance::launch(World& world, bool records_children) const {
  fs::create_directory(temporary_folder_in(folder()));
  auto settings = settings_with(bridge_.variables(), folder(), directory_);
  settings.emplace_back("MISFIRE_REPORT", sources_.report_file.string());
  Launch launch{
      program_.argv,  environment_with(settings, world), program_.directory.string(), folder(), {},
      backstop_.get()};
  if (!is_traced_) return launch;
  const bool with_stacks = world.conditions().with_stacks;
  launch.filter = filter_for(program_.clock, view_.setup().sees_every_call,
                             with_stacks        ? Recorded::stacks
                             : records_children ? Recorded::children
                                                : Recorded::nothing_more);
  if (with_stacks) have_stacks_told(launch);
  allow_tracing(launch);
  if (program_.clock == Clock::real) return launch;
  tune_runtimes(launch, world.seed());
  if (program_.hosts) have_java_trust(launch, Hosts::java_key_store_in(folder()));
  return launch;
}

Launch ClientInstance::launch_of_service(World& world) const {
  const auto own = folder() + "/service";
  auto variables = bridge_.variables();
  std::erase_if(variables, [](const auto& variable) { return variable.first == "PORT"; });
  variables.emplace_back("PORT", std::to_string(service_port));
  fs::create_directories(temporary_folder_in(own));
  Launch launch{program_.service->argv,
                {},
                real_path_of(program_.service->directory),
                own,
                filter_for(Clock::simulated, view_.setup().sees_every_call),
                backstop_.get(),
                /*is_a_service=*/true};
  for (auto& word : launch.argv) word = fill_placeholders(word, variables);
  // Or its last words would still be in its buffer when they are wanted.
  variables.emplace_back("PYTHONUNBUFFERED", "1");
  launch.environment = environment_with(settings_with(variables, own, launch.directory), world);
  allow_tracing(launch);
  tune_runtimes(launch, Random(world.seed(), "service").next());
  if (program_.hosts) have_java_trust(launch, Hosts::java_key_store_in(folder()));
  return launch;
}

void ClientInstance::clear_up_upstreams(World& world) {
  for (const auto& [provider, address] : program_.upstreams) {
    // What a request made is known only from its reply.
    const bool knows_all = bridge_.proxy().drain();
    world.server(provider).provider().finish();
    if (!bridge_.proxy().drain() || !knows_all)
      world.record().warn(
          "left_in_upstream",
          fmt::format("{} was slow to answer, so a run may have left something there", address));
  }
}

void ClientInstance::run_on_its_clock(const RunContext& context) {
  if (program_.clock == Clock::simulated) {
    const std::unique_ptr<Turn, void (*)(Turn*)> ends(&turn_, [](Turn* turn) { turn->end(); });
    const Cores::Lease core(program_.all_runs->cores);
    return run_on_simulated_clock(context, folder(), program_.allowed);
  }
  try {
    run_on_real_clock(context, is_traced_);
  } catch (...) {
    clear_up_upstreams(context.world);
    throw;
  }
  clear_up_upstreams(context.world);
}

void ClientInstance::start_again(const RunContext& first, Child& second) {
  // Long enough that the second start is no early retry.
  constexpr auto pause = std::chrono::minutes(1);
  auto& world = first.world;
  // A recording cannot tell that one start has ended and the next has yet to begin.
  first.segment.recording.stop("the client is started again");
  world.record().note("client", describe_status(*child_.status()));
  auto& scheduler = world.scheduler();
  const auto until = world.now() + pause;
  while (scheduler.next_due().value_or(Duration::max()) <= until) scheduler.run_next();
  scheduler.advance_towards(until);
  view_.advance_to(run_epoch + until);
  world.ledger().second_start = world.record().stamp();
  world.record().note("client", "is started again");
  RunSegment segment{.is_second_start = true};
  run_on_its_clock({world, first.budget, bridge_, second, view_, turn_, first.cores, particulars_,
                    segment, first.start, nullptr, first.own_code});
}

void ClientInstance::collect_results(World& world, const Child& child,
                                     const ClaimSources& sources) {
  auto& ledger = world.ledger();
  // A reply may tell the client where it has connected to, or where a real server runs.
  for (auto& call : ledger.calls) {
    if (program_.clock == Clock::simulated && (contains(call.body, "127.0.0.1:") || service_))
      call.body = sources_.with_aliases(std::move(call.body));
  }
  const auto with_aliases = [&](std::shared_ptr<const Stack>& stack) {
    if (!stack) return;
    auto copy = std::make_shared<Stack>(*stack);
    for (auto& word : copy->command_line) word = sources_.with_aliases(std::move(word));
    stack = std::move(copy);
  };
  for (auto& call : ledger.calls) with_aliases(call.stack);
  for (auto& attempt : ledger.connects) with_aliases(attempt.stack);
  ledger.local_files = read_local_files(directory_, folder(), sources_);
  if (program_.keeps_files) {
    ledger.kept_files = std::make_shared<KeptFiles>(
        read_files_to_keep(directory_, folder(), view_, ledger.warnings));
  }
  record_claims(world, child, sources);
  view_.finish();
  if (view_.has_lasting_changes() && !program_.all_runs->has_discarded_files.exchange(true) &&
      program_.on_first_discard)
    program_.on_first_discard();
  // It was not there before, and the next run must not find it.
  if (!is_traced_ && !sources_.answer_file.empty()) unlink(sources_.answer_file.c_str());
}

void ClientInstance::run(World& world, const Budget& budget, RunSegment& segment) {
  std::optional<OwnCode> own_code;
  if (world.conditions().with_stacks) own_code.emplace(program_);
  const RunContext context{world,
                           budget,
                           bridge_,
                           child_,
                           view_,
                           turn_,
                           program_.all_runs->cores,
                           particulars_,
                           segment,
                           world.conditions().start,
                           service_ ? &*service_ : nullptr,
                           own_code ? &*own_code : nullptr};
  world.outside().files = &mounted_view_;
  world.outside().check_for_stop = [stop = budget.stop()] { stop.check(); };
  turn_.begin();
  const auto start = std::chrono::steady_clock::now();
  run_on_its_clock(context);
  std::optional<Child> second;
  auto sources = sources_;
  if (program_.is_started_again && !world.ledger().firings.empty() &&
      world.ledger().ending == Ending::finished && child_.status().value_or(0) != 0) {
    // The first start's claims are void.
    auto launch = usual_launch_;
    sources.report_file += ".2";
    std::ranges::replace(launch.environment, "MISFIRE_REPORT=" + sources_.report_file.string(),
                         "MISFIRE_REPORT=" + sources.report_file.string());
    sources.earlier_output = child_.output();
    sources.usual_claims = budget.fault_free() == nullptr ? nullptr : &budget.fault_free()->claims;
    turn_.begin();
    start_again(context, second.emplace(launch));
  }
  if (segment.has_started_programs) program_.all_runs->starts_programs = true;
  // Only then is the user's ~/.ssh hidden, and a faulted run may be the first to look there.
  if (bridge_.has_served_ssh()) view_.need_every_call();
  if (view_.must_run_again() || turn_.was_missed()) throw RunAgain{};
  world.outside().files = nullptr;
  if (view_.has_changes()) segment.recording.note_changed_files();
  if (segment.stop_at) return;
  world.ledger().real_time = std::chrono::steady_clock::now() - start;
  collect_results(world, second ? *second : child_, sources);
}

}  // namespace misfire
