#include "fakes/vm/sprites.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/kit/json_body.hpp"
#include "fakes/kit/router.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::vm::sprites {
namespace {

using namespace std::chrono_literals;
using InputHandler = Exchange::InputHandler;

constexpr char stdin_channel = 0;
constexpr char exit_channel = 3;
constexpr char stdin_end_channel = 4;
constexpr std::string_view control_prefix = "control:";

Machine& reach(Fleet& fleet, const std::string& name) {
  auto& machine = fleet.machine(name);
  if (machine.state == Machine::State::removed) throw HttpError(404, "sprite not found");
  if (!machine.running()) throw HttpError(502, "Bad Gateway");
  return machine;
}

JobPtr session(const Machine& machine, const std::string& id) {
  auto job = machine.job(id);
  if (!job) throw HttpError(404, "session not found: " + id);
  return job;
}

Signal read_signal(std::string_view name) {
  if (name == "SIGTERM" || name == "TERM") return Signal::term;
  if (name == "SIGKILL" || name == "KILL") return Signal::kill;
  throw NotModelled(fmt::format("the signal \"{}\"", printable(name, 20)));
}

Duration read_duration(const Request& request, const char* name, Duration fallback) {
  const auto text = request.parameter(name);
  if (text.empty()) return fallback;
  const auto duration = text == "0" ? Duration::zero() : parse_duration(text);
  if (!duration) throw NotModelled(fmt::format("{}={}", name, printable(text, 20)));
  return *duration;
}

void accept(const ExchangePtr& exchange) {
  exchange->open({101}, Framing::websocket);
  exchange->on_input_end([exchange] { exchange->drop(Cause::client); });
}

std::string control_message(const char* type, const Json& arguments) {
  return std::string(control_prefix) + to_wire({{"type", type}, {"args", arguments}});
}

void send_output(Exchange& exchange, bool tty, Channel channel, std::string_view bytes) {
  exchange.send(tty ? std::string(bytes)
                    : std::string(1, static_cast<char>(channel)).append(bytes));
}

void send_session_info(Exchange& exchange, const Job& job) {
  const auto created = (run_epoch + job.process->started()) / 1s;
  exchange.world().record().issue(std::to_string(created));
  exchange.send(to_wire({{"type", "session_info"},
                         {"session_id", std::to_string(job.process->pid())},
                         {"command", fmt::format("{}", fmt::join(job.launch.argv, " "))},
                         {"created", created},
                         {"is_owner", job.followers.empty()},
                         {"tty", job.launch.tty}}),
                /*text=*/true);
}

Relay frames_for(const ExchangePtr& exchange, bool tty, bool on_control_socket) {
  return {.output = [=](Channel channel,
                        std::string_view bytes) { send_output(*exchange, tty, channel, bytes); },
          .exit =
              [=](int code) {
                auto frame = tty ? to_wire({{"type", "exit"}, {"exit_code", code}})
                                 : std::string{exit_channel, static_cast<char>(code)};
                if (!on_control_socket) return exchange->finish(std::move(frame), tty);
                exchange->send(std::move(frame), tty);
                exchange->finish(control_message("op.complete", {{"exitCode", code}}), true);
              },
          // The exit code is one unsigned byte. Clients report -1 if the socket closes without it.
          .lost = [exchange] { exchange->finish(); }};
}

InputHandler input_for(const ExchangePtr& exchange, const Job& job) {
  return [process = job.process, tty = job.launch.tty, open = job.launch.has_input,
          write = stdin_writer(exchange, job.process)](std::string_view message, bool text) {
    if (text) {
      const auto order = parse_object(message, "invalid message");
      const auto type = field<std::string>(order, "type");
      if (type == "resize") return;
      if (type != "signal") throw NotModelled("the Sprites message type " + printable(type, 40));
      return process->signal(read_signal(field<std::string>(order, "signal")), Cause::client,
                             Reach::group);
    }
    if (tty) return write(message);
    if (open && message.starts_with(stdin_channel)) write(message.substr(1));
    if (message.starts_with(stdin_end_channel)) process->close_stdin();
  };
}

// Kills a command that nobody has followed for `limit`. Zero is no limit.
void kill_when_abandoned(WorldView& world, const JobPtr& job, Duration limit) {
  const auto& process = *job->process;
  if (limit == Duration::zero() || !process.running()) return;
  const auto due = std::min(job->alone_since(), world.now()) + limit;
  if (due <= world.now()) {
    const bool cut_off = job->followers.back()->damaged();
    return job->process->signal(Signal::kill, cut_off ? Cause::fault : Cause::client, Reach::group);
  }
  auto& scheduler = world.scheduler();
  const auto ticket =
      scheduler.at(due, [&world, job, limit] { kill_when_abandoned(world, job, limit); });
  job->process->watch({.on_exit = [&scheduler, ticket] { scheduler.cancel(ticket); }});
}

Duration default_run_after_disconnect(const LaunchSpec& launch) {
  return launch.tty ? 0s : 10s;
}

Route route_exec(Fleet& fleet, const std::string& name, const Request& request) {
  if (request.parameter("cc") == "true") throw NotModelled("the Sprites option cc");
  LaunchSpec launch{.argv = request.parameters("cmd"),
                    .folder = std::string(request.parameter("dir")),
                    .tty = request.parameter("tty") == "true",
                    .has_input = request.parameter("stdin") == "true"};
  launch.add_variables(request.parameters("env"));
  if (launch.argv.empty()) throw NotModelled("a Sprites exec with no command");
  const auto limit =
      read_duration(request, "max_run_after_disconnect", default_run_after_disconnect(launch));
  auto route = fleet.exec_route(name, launch);
  route.serve = [&fleet, name, launch = std::move(launch), limit](const ExchangePtr& exchange) {
    auto& machine = reach(fleet, name);
    const auto job = fleet.start(exchange, machine, launch);
    accept(exchange);
    if (launch.tty) send_session_info(*exchange, *job);
    fleet.follow(exchange, machine, *job, frames_for(exchange, launch.tty, false));
    exchange->on_input(input_for(exchange, *job));
    kill_when_abandoned(exchange->world(), job, limit);
  };
  return route;
}

// The command whose turn it is on a control socket. Its client does not wait for it to start.
struct Turn {
  InputHandler input;
  std::vector<std::pair<std::string, bool>> early;
};

Route route_turn(Fleet& fleet, const std::string& name, const ExchangePtr& socket,
                 std::string_view start_message, const std::shared_ptr<Turn>& turn) {
  const auto order = parse_object(start_message, "invalid control message");
  if (field<std::string>(order, "type") != "op.start" ||
      field<std::string>(order, "op") != "exec") {
    throw NotModelled("the Sprites control message " + printable(start_message, 60));
  }
  const auto arguments = field<Json>(order, "args");
  LaunchSpec launch{.argv = field<Words>(arguments, "cmd"),
                    .folder = field<std::string>(arguments, "dir"),
                    .tty = field<std::string>(arguments, "tty") == "true",
                    .has_input = field<std::string>(arguments, "stdin") == "true"};
  launch.add_variables(field<Words>(arguments, "env"));
  if (launch.argv.empty()) throw NotModelled("a Sprites exec with no command");
  auto route = fleet.exec_route(name, launch);
  route.serve = [&fleet, name, socket = std::weak_ptr(socket), turn = std::weak_ptr(turn),
                 launch = std::move(launch)](const ExchangePtr& exchange) {
    auto& machine = reach(fleet, name);
    const auto job = fleet.start(exchange, machine, launch);
    // An error frame goes out as a binary message, and this one must be text.
    exchange->set_error_frame([socket](std::string_view message) {
      if (const auto open = socket.lock())
        open->send(control_message("op.error", {{"error", message}}), true);
      return std::string();
    });
    exchange->open({101}, Framing::websocket);
    fleet.follow(exchange, machine, *job, frames_for(exchange, launch.tty, true));
    kill_when_abandoned(exchange->world(), job, default_run_after_disconnect(launch));
    const auto current = turn.lock();
    if (!current) return;
    current->input = input_for(exchange, *job);
    for (const auto& [message, text] : std::exchange(current->early, {}))
      current->input(message, text);
  };
  return route;
}

void serve_control(Fleet& fleet, Machine& machine, const ExchangePtr& socket) {
  accept(socket);
  machine.carry(socket);
  // The exchange calls a copy of its handler, so what changes is held by pointer.
  const auto latest = std::make_shared<std::shared_ptr<Turn>>();
  socket->on_input([&fleet, name = machine.name, socket, latest](std::string_view message,
                                                                 bool text) {
    auto& turn = *latest;
    if (text && message.starts_with(control_prefix)) {
      turn = std::make_shared<Turn>();
      socket->nest(route_turn(fleet, name, socket, message.substr(control_prefix.size()), turn));
    } else if (turn && turn->input) {
      turn->input(message, text);
    } else if (turn) {
      turn->early.emplace_back(message, text);
    }
  });
}

void serve_attach(Fleet& fleet, Machine& machine, const JobPtr& job, const ExchangePtr& exchange) {
  accept(exchange);
  send_session_info(*exchange, *job);
  for (const auto& piece : job->process->output())
    send_output(*exchange, job->launch.tty, piece.channel, piece.bytes);
  fleet.follow(exchange, machine, *job, frames_for(exchange, job->launch.tty, false));
  exchange->on_input(input_for(exchange, *job));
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
  exchange.observe({Source::Kind::processes}, commands, /*settled=*/false);
  exchange.reply(json_response(200, {{"sessions", sessions}}));
}

std::string event_line(const char* type, std::string_view message) {
  return to_wire({{"type", type}, {"message", message}}) + '\n';
}

void serve_kill(Machine& machine, const ProcessPtr& process, const ExchangePtr& exchange) {
  const auto asked = exchange->request().parameter("signal");
  const auto signal = read_signal(asked.empty() ? "SIGTERM" : asked);
  const auto patience = read_duration(exchange->request(), "timeout", 10s);
  const char* name = signal == Signal::term ? "SIGTERM" : "SIGKILL";
  exchange->set_error_frame([](std::string_view message) { return event_line("error", message); });
  exchange->open({200, {{"Content-Type", "application/x-ndjson"}}}, Framing::chunked);
  machine.carry(exchange);
  const auto message = fmt::format("Signaling {} to process group {}", name, process->pid());
  exchange->send(
      to_wire(
          {{"type", "signal"}, {"message", message}, {"signal", name}, {"pid", process->pid()}}) +
      '\n');
  process->watch({.on_exit = [exchange, signal, ended = process.get()] {
    const bool forced = signal == Signal::term && ended->ended_by() == Signal::kill;
    exchange->send(forced ? event_line("killed", "Process killed")
                          : event_line("exited", "Process exited"));
    exchange->finish(to_wire({{"type", "complete"}, {"exit_code", ended->exit_code()}}) + '\n');
  }});
  process->signal(signal, Cause::client, Reach::group);
  if (!process->running()) return;
  exchange->world().scheduler().after(patience, [exchange, process] {
    exchange->send(event_line("timeout", "Process did not exit in time"));
    process->signal(Signal::kill, Cause::client, Reach::group);
  });
}

}  // namespace

std::optional<Route> route(Fleet& fleet, const Request& request) {
  if (request.segments.size() < 4 || !match_path("v1/sprites/{rest...}", request.segments)) {
    return std::nullopt;
  }
  const auto& name = request.segments[2];
  const auto rest = std::span(request.segments).subspan(3);
  const bool upgrade = request.wants_websocket();
  const auto served_by = [&](Route route, auto serve) {
    route.serve = [&fleet, name, serve](const ExchangePtr& exchange) {
      serve(reach(fleet, name), exchange);
    };
    return route;
  };
  if (upgrade && match_path("exec", rest)) return route_exec(fleet, name, request);
  if (upgrade && match_path("control", rest)) {
    return served_by(fleet.route(operation::control, name),
                     [&fleet](Machine& machine, const ExchangePtr& exchange) {
                       serve_control(fleet, machine, exchange);
                     });
  }
  if (const auto path = match_path("exec/{id}", rest); path && upgrade) {
    const auto id = (*path)["id"];
    return served_by(fleet.job_route(operation::attach, name, id),
                     [&fleet, id](Machine& machine, const ExchangePtr& exchange) {
                       serve_attach(fleet, machine, session(machine, id), exchange);
                     });
  }
  if (request.method == "GET" && match_path("exec", rest)) {
    return served_by(
        fleet.route(operation::processes, name),
        [](Machine& machine, const ExchangePtr& exchange) { serve_list(machine, *exchange); });
  }
  if (const auto path = match_path("exec/{id}/kill", rest); path && request.method == "POST") {
    const auto id = (*path)["id"];
    return served_by(fleet.job_route(operation::signal, name, id),
                     [id](Machine& machine, const ExchangePtr& exchange) {
                       serve_kill(machine, session(machine, id)->process, exchange);
                     });
  }
  return std::nullopt;
}

}  // namespace misfire::vm::sprites
