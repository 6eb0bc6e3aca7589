// envd's process service: the Connect protocol, with JSON messages.
#include <fmt/format.h>

#include "fakes/kit/json_body.hpp"
#include "fakes/kit/router.hpp"
#include "fakes/vm/e2b.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::vm::e2b {
namespace {

using namespace std::chrono_literals;

constexpr char message_flag = 0;
constexpr char end_flag = 2;
constexpr std::size_t envelope_head_size = 5;

struct Context {
  Fleet& fleet;
  Machine& machine;
  const ExchangePtr& exchange;
  const Json& message;
};

struct Method {
  std::string_view name;
  const Operation& operation;
  bool streams = false;
  void (*serve)(const Context&) = nullptr;
};

std::string envelope(char flag, const Json& message) {
  const auto text = to_wire(message);
  return flag + to_big_endian(text.size(), 4) + text;
}

std::string event(const char* kind, const Json& details) {
  return envelope(message_flag, {{"event", {{kind, details}}}});
}

std::string end_with_error(const char* code, std::string_view message) {
  return envelope(end_flag, {{"error", {{"code", code}, {"message", message}}}});
}

Json read_message(const Method& method, const Request& request) {
  if (!contains(request.header("content-type"), "json")) {
    throw NotModelled("an envd request that is not JSON");
  }
  std::string_view text = request.body;
  if (method.streams) {
    if (text.size() < envelope_head_size ||
        from_big_endian(text.substr(1, 4)) != text.size() - envelope_head_size) {
      throw HttpError(400, "protocol error: incomplete envelope");
    }
    if (text[0] != message_flag) throw NotModelled("a compressed envd request");
    text.remove_prefix(envelope_head_size);
  }
  return parse_object(text, "unmarshal message");
}

// The name travels as that of basic authentication.
std::string user_of(const Request& request) {
  constexpr std::string_view scheme = "Basic ";
  const auto header = request.header("authorization");
  const auto pair = header.starts_with(scheme) ? base64_decode(header.substr(scheme.size())) : "";
  return pair.empty() ? default_user : pair.substr(0, pair.find(':'));
}

LaunchSpec read_launch(const Request& request, const Json& message) {
  if (message.contains("pty")) throw NotModelled("an E2B pty");
  const auto config = field<Json>(message, "process");
  LaunchSpec launch{.argv = field<Words>(config, "args"),
                    .folder = resolve(field<std::string>(config, "cwd")),
                    .environment = field<guest::Environment>(config, "envs"),
                    .user = user_of(request),
                    .has_input = field<bool>(message, "stdin", true)};
  launch.argv.insert(launch.argv.begin(), field<std::string>(config, "cmd"));
  if (launch.argv[0].empty()) throw HttpError(400, "error starting process: no command");
  return launch;
}

std::string selected_pid(const Json& message) {
  return to_wire(field<Json>(field<Json>(message, "process"), "pid", 0));
}

JobPtr selected_job(const Context& context) {
  const auto tag = field<std::string>(field<Json>(context.message, "process"), "tag");
  for (const auto& job : context.machine.jobs()) {
    if (!tag.empty() && job->tag == tag) return job;
  }
  const auto pid = selected_pid(context.message);
  if (auto job = context.machine.job(pid)) return job;
  throw HttpError(
      404, fmt::format("process with {} not found", tag.empty() ? "pid " + pid : "tag " + tag));
}

// Nothing if the header is absent or zero.
std::optional<Duration> header_duration(const Request& request, const char* name, Duration unit) {
  if (request.header(name).empty()) return std::nullopt;
  const auto count = parse_integer(request.header(name));
  if (!count || *count < 0) throw HttpError(400, fmt::format("invalid {}", name));
  if (*count == 0) return std::nullopt;
  return std::min<std::int64_t>(*count, longest_duration / unit) * unit;
}

struct Timing {
  explicit Timing(const Request& request)
      : deadline(header_duration(request, "connect-timeout-ms", 1ms)),
        keepalive(header_duration(request, "keepalive-ping-interval", 1s).value_or(90s)) {}

  std::optional<Duration> deadline;
  Duration keepalive;
};

// Sends a keepalive whenever the command has been quiet for `interval`.
void keep_alive(const ExchangePtr& exchange, const ProcessPtr& process, Duration interval,
                Duration last_sent) {
  exchange->world().scheduler().at(last_sent + interval, [=] {
    if (!process->running() || !exchange->connected()) return;
    const auto& output = process->output();
    if (!output.empty() && process->started() + output.back().at > last_sent) {
      return keep_alive(exchange, process, interval, process->started() + output.back().at);
    }
    exchange->send(event("keepalive", Json::object()));
    keep_alive(exchange, process, interval, exchange->world().now());
  });
}

// Go reports death by a signal as exit -1. A field that is zero or false is left out.
void send_end(Exchange& exchange, int code, std::optional<Signal> signal) {
  const auto status = !signal                  ? fmt::format("exit status {}", code)
                      : signal == Signal::term ? "signal: terminated"
                                               : "signal: killed";
  Json end{{"status", status}};
  if (!signal) end["exited"] = true;
  if (signal || code != 0) end.update({{"exitCode", signal ? -1 : code}, {"error", status}});
  exchange.send(event("end", end));
  exchange.finish(envelope(end_flag, Json::object()));
}

void open_stream(Exchange& exchange) {
  exchange.open({200, {{"Content-Type", "application/connect+json"}}}, Framing::chunked);
}

void stream_events(const Context& context, Job& job, const Timing& timing) {
  const auto& exchange = context.exchange;
  exchange->set_error_frame(
      [](std::string_view message) { return end_with_error("unavailable", message); });
  open_stream(*exchange);
  exchange->send(event("start", {{"pid", job.process->pid()}}));
  context.fleet.follow(exchange, context.machine, job,
                       {.output =
                            [exchange](Channel channel, std::string_view bytes) {
                              const char* name = channel == Channel::out ? "stdout" : "stderr";
                              exchange->send(event("data", {{name, base64_encode(bytes)}}));
                            },
                        .exit = [exchange, process = job.process.get()](
                                    int code) { send_end(*exchange, code, process->ended_by()); },
                        .lost = [exchange] { send_end(*exchange, -1, Signal::kill); }});
  auto& world = exchange->world();
  keep_alive(exchange, job.process, timing.keepalive, world.now());
  if (!timing.deadline) return;
  world.scheduler().after(*timing.deadline, [exchange] {
    exchange->finish(end_with_error("deadline_exceeded", "context deadline exceeded"));
  });
}

// A command outlives its connection, but not the deadline of the request that started it.
void start(const Context& context) {
  const Timing timing(context.exchange->request());
  const auto job = context.fleet.start(context.exchange, context.machine,
                                       read_launch(context.exchange->request(), context.message));
  job->tag = field<std::string>(context.message, "tag");
  stream_events(context, *job, timing);
  if (!timing.deadline) return;
  context.exchange->world().scheduler().after(
      *timing.deadline, [process = job->process] { process->signal(Signal::kill, Cause::client); });
}

// Output from before is not kept.
void connect(const Context& context) {
  const Timing timing(context.exchange->request());
  stream_events(context, *selected_job(context), timing);
}

void reply_empty(const Context& context) {
  context.exchange->reply(json_response(200, Json::object()));
}

void list(const Context& context) {
  auto reply = Json::object();
  std::string commands;
  for (const auto& job : context.machine.jobs()) {
    const auto& launch = job->launch;
    Json entry{{"pid", job->process->pid()},
               {"config",
                {{"cmd", launch.argv[0]},
                 {"args", Words(launch.argv.begin() + 1, launch.argv.end())},
                 {"envs", launch.environment}}}};
    if (launch.folder != resolve("")) entry["config"]["cwd"] = launch.folder;
    if (!job->tag.empty()) entry["tag"] = job->tag;
    reply["processes"].push_back(std::move(entry));
    commands += job->process->command() + '\n';
  }
  context.exchange->observe({Source::Kind::processes}, commands, /*settled=*/false);
  context.exchange->reply(json_response(200, reply));
}

void send_signal(const Context& context) {
  const auto job = selected_job(context);
  const auto signal = field<Json>(context.message, "signal");
  const bool term = signal == "SIGNAL_SIGTERM" || signal == 15;
  if (!term && signal != "SIGNAL_SIGKILL" && signal != 9) {
    throw HttpError(400, "invalid signal: " + to_wire(signal));
  }
  job->process->signal(term ? Signal::term : Signal::kill, Cause::client);
  reply_empty(context);
}

void send_input(const Context& context) {
  const auto input = field<Json>(context.message, "input");
  if (input.contains("pty")) throw NotModelled("an E2B pty");
  const auto job = selected_job(context);
  if (!job->launch.has_input || job->input_closed) {
    throw HttpError(500, "error writing to stdin: stdin not enabled or closed");
  }
  const auto offered = base64_decode(field<std::string>(input, "stdin"));
  auto let_in = stored_part(*context.exchange, offered);
  // Only the start of the input survives a short write, however many requests carry the rest.
  if (job->input_lost) let_in.clear();
  job->input_lost = job->input_lost || let_in.size() < offered.size();
  context.exchange->world().record().took_input({Input::Kind::standard_input,
                                                 job->process->command(), let_in,
                                                 std::exchange(job->input_begun, true)});
  job->process->write_stdin(let_in);
  reply_empty(context);
}

void close_stdin(const Context& context) {
  const auto job = selected_job(context);
  job->input_closed = true;
  job->process->close_stdin();
  reply_empty(context);
}

constexpr Method methods[] = {
    {"Start", operation::exec, true, start},
    {"Connect", operation::attach, true, connect},
    {"List", operation::processes, false, list},
    {"SendSignal", operation::signal, false, send_signal},
    {"SendInput", operation::input, false, send_input},
    {"CloseStdin", operation::input, false, close_stdin},
};

// A streaming method reports even its first error inside a 200.
void refuse(const Method& method, Exchange& exchange, const HttpError& error) {
  const char* code = error.status() == 400   ? "invalid_argument"
                     : error.status() == 404 ? "not_found"
                                             : "internal";
  if (!method.streams) {
    return exchange.reply(
        json_response(error.status(), {{"code", code}, {"message", error.what()}}));
  }
  open_stream(exchange);
  exchange.finish(end_with_error(code, error.what()));
}

Route address(const Fleet& fleet, const Method& method, const Request& request) {
  try {
    const auto message = read_message(method, request);
    return &method.operation == &operation::exec
               ? fleet.exec_route(sandbox_of(request), read_launch(request, message))
               : fleet.job_route(method.operation, sandbox_of(request), selected_pid(message));
  } catch (const HttpError&) {
    // Serving it finds the same error, and reports it.
    return fleet.route(method.operation, sandbox_of(request));
  }
}

}  // namespace

std::optional<Route> route_commands(Fleet& fleet, const Request& request) {
  const auto path = match_path("process.Process/{method}", request.segments);
  if (!path || request.method != "POST") return std::nullopt;
  for (const auto& method : methods) {
    if (method.name != (*path)["method"]) continue;
    auto route = address(fleet, method, request);
    if (method.serve != send_input) route.lacks |= trait::input;
    route.serve = [&fleet, &method](const ExchangePtr& exchange) {
      auto& machine = reach(fleet, exchange->request());
      try {
        method.serve({fleet, machine, exchange, read_message(method, exchange->request())});
      } catch (const HttpError& error) {
        refuse(method, *exchange, error);
      }
    };
    return route;
  }
  return std::nullopt;
}

}  // namespace misfire::vm::e2b
