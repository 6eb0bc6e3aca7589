#include "fakes/sprites/service.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/kit/json_body.hpp"
#include "fakes/kit/router.hpp"
#include "fakes/sprites/sessions.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/world_view.hpp"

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

void accept(const ExchangePtr& exchange) {
  exchange->open({101, {{"X-Sprite-Capabilities", "signal"}}}, Framing::websocket);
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
                if (!on_control_socket && !tty) exchange->linger(5s);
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
      if (type == "resize" || type == "release") return;
      if (type != "signal") throw NotModelled("the Sprites message type " + printable(type, 40));
      return process->signal(read_signal(field<std::string>(order, "signal")), Cause::client,
                             Reach::group);
    }
    if (tty) return write(message);
    if (message.empty()) return;
    if (message.size() == 1 && message[0] == stdin_end_channel) return process->close_stdin();
    // The Go SDK sends that on a control socket, and what the server makes of it is not known.
    if (message[0] != stdin_channel) throw NotModelled("Sprites input with no channel byte");
    if (open) write(message.substr(1));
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

// Sends what the command has printed so far, and then follows it.
void join(Fleet& fleet, Machine& machine, Job& job, const ExchangePtr& exchange,
          bool on_control_socket) {
  send_session_info(*exchange, job);
  for (const auto& piece : job.process->output())
    send_output(*exchange, job.launch.tty, piece.channel, piece.bytes);
  fleet.follow(exchange, machine, job, frames_for(exchange, job.launch.tty, on_control_socket));
}

Route route_attach(Fleet& fleet, const std::string& name, const std::string& id) {
  auto route = fleet.job_route(operation::attach, name, id);
  route.serve = [&fleet, name, id](const ExchangePtr& exchange) {
    auto& machine = reach(fleet, name);
    const auto job = session(machine, id);
    accept(exchange);
    join(fleet, machine, *job, exchange, false);
    exchange->on_input(input_for(exchange, *job));
  };
  return route;
}

Route route_exec(Fleet& fleet, const std::string& name, const Request& request) {
  if (const auto id = request.parameter("id"); !id.empty())
    return route_attach(fleet, name, std::string(id));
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
  // With an id it attaches, and starts nothing.
  const auto id = field<std::string>(arguments, "id");
  if (id.empty() && launch.argv.empty()) throw NotModelled("a Sprites exec with no command");
  auto route =
      id.empty() ? fleet.exec_route(name, launch) : fleet.job_route(operation::attach, name, id);
  route.serve = [&fleet, name, id, socket = std::weak_ptr(socket), turn = std::weak_ptr(turn),
                 launch = std::move(launch)](const ExchangePtr& exchange) {
    auto& machine = reach(fleet, name);
    const auto job = id.empty() ? fleet.start(exchange, machine, launch) : session(machine, id);
    // An error frame goes out as a binary message, and this one must be text.
    exchange->set_error_frame([socket](std::string_view message) {
      if (const auto open = socket.lock())
        open->send(control_message("op.error", {{"error", message}}), true);
      return std::string();
    });
    exchange->open({101}, Framing::websocket);
    join(fleet, machine, *job, exchange, true);
    if (id.empty())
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
      socket->nest(socket->request(),
                   route_turn(fleet, name, socket, message.substr(control_prefix.size()), turn));
    } else if (turn && turn->input) {
      turn->input(message, text);
    } else if (turn) {
      turn->early.emplace_back(message, text);
    }
  });
}

}  // namespace

std::optional<Route> route_commands(Fleet& fleet, const Request& request) {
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
  if (const auto path = match_path("exec/{id}", rest); path && upgrade)
    return route_attach(fleet, name, (*path)["id"]);
  if (request.method == "HEAD" && match_path("exec", rest)) {
    auto probe = fleet.route(operation::health, name);
    probe.lacks |= trait::lookup;
    return served_by(std::move(probe), [](Machine& /*machine*/, const ExchangePtr& exchange) {
      exchange->reply(with_version({200}));
    });
  }
  if (request.method == "GET" && match_path("exec", rest)) {
    return served_by(
        fleet.route(operation::processes, name),
        [](Machine& machine, const ExchangePtr& exchange) { serve_list(machine, *exchange); });
  }
  if (const auto path = match_path("exec/{id}/kill", rest); path && request.method == "POST") {
    const auto id = (*path)["id"];
    return served_by(
        fleet.job_route(operation::signal, name, id),
        [id](Machine& machine, const ExchangePtr& exchange) { serve_kill(machine, id, exchange); });
  }
  return std::nullopt;
}

}  // namespace misfire::vm::sprites
