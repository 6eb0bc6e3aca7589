#include "fakes/machine/docker_cli/docker_cli.hpp"

#include <algorithm>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/machine/docker_cli/verbs.hpp"

namespace misfire::vm {
namespace {

using guest::utilities::is_one_of;

std::string take_verb(cli::Session& session) {
  auto& words = session.call.operands;
  if (words.empty()) return "";
  auto verb = words.front();
  words.erase(words.begin());
  return verb;
}

// "docker container ls" is "ps", and "docker-compose up" is "compose up".
std::string full_verb(cli::Session& session) {
  auto verb = session.call.name == "docker" ? take_verb(session) : "compose";
  if (verb == "compose") {
    // The project is the scenario's containers, whichever file is named.
    session.parse(
        "f|file= p|project-name= project-directory= env-file= profile= ansi= progress= v|version",
        guest::utilities::OptionOrder::before_operands);
    return session.call.has("v") ? "compose version" : "compose " + take_verb(session);
  }
  if (!is_one_of(verb, {"container", "image", "system"})) return verb;
  auto inner = take_verb(session);
  if (is_one_of(inner, {"ls", "list"})) return verb == "image" ? "images" : "ps";
  return verb == "container" || is_one_of(inner, {"pull", "info"}) ? inner : "";
}

guest::Task<> run_verb(cli::Session& session) {
  static const std::map<std::string_view, guest::Task<> (*)(cli::Session&)> verbs{
      {"--version", cli::client_version},
      {"-v", cli::client_version},
      {"cp", cli::copy},
      {"create", cli::create},
      {"exec", cli::exec},
      {"images", cli::images},
      {"info", cli::info},
      {"inspect", cli::inspect},
      {"kill", cli::change_each},
      {"logs", cli::logs},
      {"ps", cli::ps},
      {"pull", cli::pull},
      {"restart", cli::change_each},
      {"rm", cli::change_each},
      {"run", cli::run},
      {"start", cli::change_each},
      {"stop", cli::change_each},
      {"version", cli::version},
      {"wait", cli::wait},
      {"compose down", cli::compose_change},
      {"compose exec", cli::compose_exec},
      {"compose kill", cli::compose_change},
      {"compose logs", cli::compose_logs},
      {"compose ps", cli::compose_ps},
      {"compose restart", cli::compose_change},
      {"compose rm", cli::compose_change},
      {"compose start", cli::compose_change},
      {"compose stop", cli::compose_change},
      {"compose up", cli::compose_up},
      {"compose version", cli::client_version}};
  auto& call = session.call;
  session.verb = full_verb(session);
  const auto found = verbs.find(session.verb);
  if (found == verbs.end() || found->second != cli::client_version) session.need_daemon();
  // Placeholder text is no stand-in for what these read.
  call.has_fallback = !is_one_of(session.verb, {"ps", "exec", "logs", "compose ps"});
  if (found == verbs.end()) call.not_modelled(session.verb);
  try {
    co_await found->second(session);
  } catch (const HttpError& error) {
    session.report(error);
  }
}

}  // namespace

bool is_docker_command(const Words& words) {
  return !words.empty() && (words[0] == "docker" || words[0] == "docker-compose");
}

guest::Task<int> docker_cli(WorldView& world, docker::Daemon& daemon, guest::Process& process) {
  guest::utilities::Call call(process, process.arguments(), 1, {});
  cli::Session session{world, daemon, call};
  try {
    co_return co_await call.complete(run_verb(session));
  } catch (const guest::utilities::Call::FallBack&) {
    // The verb has had no effect yet, so the command can still run as an unknown program.
  }
  co_return co_await guest::run_as_unmodelled(process);
}

}  // namespace misfire::vm
