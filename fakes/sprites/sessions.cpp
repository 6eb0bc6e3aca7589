#include "fakes/sprites/sessions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/kit/json_body.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::sprites {
namespace {

using namespace std::chrono_literals;

constexpr std::pair<std::string_view, int> signals[] = {
    {"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"KILL", SIGKILL},
    {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"TERM", SIGTERM}};

std::string_view without_sig(std::string_view name) {
  return name.starts_with("SIG") ? name.substr(3) : name;
}

std::string event_line(const char* type, std::string_view message) {
  return to_wire({{"type", type}, {"message", message}}) + '\n';
}

}  // namespace

Signal read_signal(std::string_view name) {
  for (const auto& [known, number] : signals) {
    if (known == without_sig(name)) return static_cast<Signal>(number);
  }
  throw NotModelled(fmt::format("the signal \"{}\"", printable(name, 20)));
}

Duration read_duration(const Request& request, const char* name, Duration fallback) {
  const auto text = request.parameter(name);
  if (text.empty()) return fallback;
  const auto duration = text == "0" ? Duration::zero() : parse_duration(text);
  if (!duration) throw NotModelled(fmt::format("{}={}", name, printable(text, 20)));
  return *duration;
}

JobPtr session(const Machine& machine, const std::string& id) {
  auto job = machine.job(id);
  if (!job) throw HttpError(404, "session not found: " + id);
  return job;
}

Response with_version(Response response) {
  response.headers.emplace_back("Sprite-Version", "0.0.1-rc37");
  return response;
}

void serve_list(const Machine& machine, Exchange& exchange) {
  auto& world = exchange.world();
  auto sessions = Json::array();
  std::string commands;
  for (const auto& job : machine.jobs()) {
    const auto& process = *job->process;
    const auto quiet_since =
        process.started() + (process.output().empty() ? Duration() : process.output().back().at);
    const auto command = fmt::format("{}", fmt::join(job->launch.argv, " "));
    commands += command + '\n';
    sessions.push_back({{"id", std::to_string(process.pid())},
                        {"command", command},
                        {"workdir", absolute_path(job->launch.folder)},
                        {"created", world.record().issue(rfc3339(process.started()))},
                        {"last_activity", world.record().issue(rfc3339(quiet_since))},
                        {"bytes_per_second", 0},
                        {"is_active", job->alone_since() == Duration::max()},
                        {"tty", job->launch.tty}});
  }
  exchange.observe({Source::Kind::processes}, commands, /*is_final=*/false);
  exchange.reply(with_version(json_response(200, {{"sessions", sessions}})));
}

void serve_kill(Machine& machine, const std::string& id, const ExchangePtr& exchange) {
  for (const auto& job : machine.ended_jobs()) {
    if (std::to_string(job->process->pid()) == id)
      throw HttpError(410, "session has exited: " + id);
  }
  const auto process = session(machine, id)->process;
  const auto asked = exchange->request().parameter("signal");
  const auto name = fmt::format("SIG{}", asked.empty() ? "TERM" : without_sig(asked));
  const auto signal = read_signal(name);
  const auto timeout = read_duration(exchange->request(), "timeout", 10s);
  exchange->set_error_frame([](std::string_view message) { return event_line("error", message); });
  exchange->open({200, {{"Content-Type", "application/x-ndjson"}}}, Framing::chunked);
  machine.carry(exchange);
  const auto message = fmt::format("Signaling {} to process group {}", name, process->pid());
  exchange->send(
      to_wire(
          {{"type", "signal"}, {"message", message}, {"signal", name}, {"pid", process->pid()}}) +
      '\n');
  process->watch({.on_exit = [exchange, signal, ended = process.get()] {
    const bool forced = signal != Signal::kill && ended->ended_by() == Signal::kill;
    exchange->send(forced ? event_line("killed", "Process killed")
                          : event_line("exited", "Process exited"));
    exchange->finish(to_wire({{"type", "complete"}, {"exit_code", ended->exit_code()}}) + '\n');
  }});
  process->signal(signal, Cause::client, Reach::group);
  if (!process->running()) return;
  exchange->world().scheduler().after(timeout, [exchange, process, timeout] {
    // With no time to wait it is a plain signal, which is what the Go SDK means by it.
    if (timeout == 0s) return exchange->finish();
    exchange->send(event_line("timeout", "Process did not exit in time"));
    process->signal(Signal::kill, Cause::client, Reach::group);
  });
}

}  // namespace misfire::vm::sprites
