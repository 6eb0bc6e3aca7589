// envd's process service.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "fakes/e2b/rpc.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::vm::e2b {
namespace {

using namespace std::chrono_literals;

// How long envd remembers how a command ended.
constexpr Duration exit_retention = 30s;

std::string event(const char* kind, const Json& details) {
  return stream_message({{"event", {{kind, details}}}});
}

LaunchSpec read_launch(const Request& request, const Json& message) {
  if (message.contains("pty")) throw NotModelled("an E2B pty");
  const auto config = field<Json>(message, "process");
  LaunchSpec launch{.argv = field<Words>(config, "args"),
                    .folder = resolve(request, field<std::string>(config, "cwd")),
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

std::string selected_tag(const Json& message) {
  return field<std::string>(field<Json>(message, "process"), "tag");
}

// The newest of `jobs` that the message names, or null.
JobPtr select_from(const std::vector<JobPtr>& jobs, const Json& message) {
  const auto tag = selected_tag(message);
  const auto pid = selected_pid(message);
  const auto found = std::find_if(jobs.rbegin(), jobs.rend(), [&](const JobPtr& job) {
    return tag.empty() ? std::to_string(job->process->pid()) == pid : job->tag == tag;
  });
  return found == jobs.rend() ? nullptr : *found;
}

JobPtr selected_job(const Context& context) {
  if (auto job = select_from(context.machine.jobs(), context.message)) return job;
  const auto tag = selected_tag(context.message);
  throw HttpError(404,
                  fmt::format("process with {} not found",
                              tag.empty() ? "pid " + selected_pid(context.message) : "tag " + tag));
}

// Sends a keepalive whenever the command has been quiet for `interval`.
void keep_alive(const ExchangePtr& exchange, const ProcessPtr& process, Duration interval,
                Duration last_sent) {
  exchange->world().scheduler().at(last_sent + interval, [=] {
    if (!(process->running() || process->has_open_output()) || !exchange->connected()) return;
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
  const auto status = signal ? "signal: " + lowercase(strsignal(static_cast<int>(*signal)))
                             : fmt::format("exit status {}", code);
  Json end{{"status", status}};
  if (!signal) end["exited"] = true;
  if (signal || code != 0) end.update({{"exitCode", signal ? -1 : code}, {"error", status}});
  exchange.send(event("end", end));
  exchange.finish(stream_end());
}

void stream_events(const Context& context, Job& job, const Timing& timing) {
  const auto& exchange = context.exchange;
  open_stream(*exchange);
  exchange->send(event("start", {{"pid", job.process->pid()}}));
  const auto output = [exchange](Channel channel, std::string_view bytes) {
    const char* name = channel == Channel::out ? "stdout" : "stderr";
    exchange->send(event("data", {{name, base64_encode(bytes)}}));
  };
  const auto exit = [exchange, output, process = job.process.get()](int code) {
    const auto end = [=] {
      observe_output(*exchange, *process);
      send_end(*exchange, code, process->ended_by());
    };
    // envd reads both pipes to their ends, which a job in the background may hold open.
    if (process->has_open_output() && !process->ended_by())
      return process->watch_after_exit(output, end);
    end();
  };
  context.service.fleet.follow(exchange, context.machine, job,
                               {.output = output, .exit = exit, .lost = [exchange] {
                                  send_end(*exchange, -1, Signal::kill);
                                }});
  keep_alive(exchange, job.process, timing.keepalive, exchange->world().now());
  end_at_deadline(exchange, timing);
}

// A command outlives its connection, but not the deadline of the request that started it.
void start(const Context& context) {
  const Timing timing(context.request);
  const auto launch = read_launch(context.request, context.message);
  const auto job = context.service.fleet.start(context.exchange, context.machine, launch,
                                               {{"USER", launch.user}, {"LOGNAME", launch.user}});
  job->tag = field<std::string>(context.message, "tag");
  stream_events(context, *job, timing);
  if (!timing.deadline) return;
  context.exchange->world().scheduler().after(
      *timing.deadline, [process = job->process] { process->signal(Signal::kill, Cause::client); });
}

// Output from before is not kept, so for a command that has ended there is only its exit.
void connect(const Context& context) {
  const Timing timing(context.request);
  auto& exchange = *context.exchange;
  const auto ended = select_from(context.machine.jobs(), context.message)
                         ? nullptr
                         : select_from(context.machine.ended_jobs(), context.message);
  if (!ended || exchange.world().now() - exit_retention >= ended->process->ended())
    return stream_events(context, *selected_job(context), timing);
  auto& process = *ended->process;
  open_stream(exchange);
  exchange.send(event("start", {{"pid", process.pid()}}));
  if (exchange.connected()) process.report_exit();
  send_end(exchange, process.exit_code(), process.ended_by());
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
    if (launch.folder != guest::assume_user(launch.user).home)
      entry["config"]["cwd"] = launch.folder;
    if (!job->tag.empty()) entry["tag"] = job->tag;
    reply["processes"].push_back(std::move(entry));
    commands += job->process->command() + '\n';
  }
  context.exchange->observe({Source::Kind::processes}, commands, /*is_final=*/false);
  context.reply(reply);
}

void send_signal(const Context& context) {
  const auto job = selected_job(context);
  const auto signal = field<Json>(context.message, "signal");
  const bool term = signal == "SIGNAL_SIGTERM" || signal == 15;
  if (!term && signal != "SIGNAL_SIGKILL" && signal != 9) {
    throw HttpError(400, "invalid signal: " + to_wire(signal));
  }
  job->process->signal(term ? Signal::term : Signal::kill, Cause::client);
  context.reply();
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
  context.reply();
}

void close_stdin(const Context& context) {
  const auto job = selected_job(context);
  job->input_closed = true;
  job->process->close_stdin();
  context.reply();
}

constexpr Method methods[] = {
    {"Start", operation::exec, true, start},
    {"Connect", operation::attach, true, connect},
    {"List", operation::processes, false, list},
    {"SendSignal", operation::signal, false, send_signal},
    {"SendInput", operation::input, false, send_input},
    {"CloseStdin", operation::input, false, close_stdin},
};

Route address_command(const Fleet& fleet, const Method& method, const Request& request,
                      const Json& message) {
  auto route = method.serve == start
                   ? fleet.exec_route(sandbox_of(request), read_launch(request, message))
                   : fleet.job_route(method.operation, sandbox_of(request), selected_pid(message));
  // There is no running command to follow.
  if (method.serve == connect && route.command.empty() && selected_tag(message).empty())
    route.lacks |= trait::exit_code | trait::output;
  if (method.serve != send_input) route.lacks |= trait::input;
  return route;
}

}  // namespace

std::optional<Route> route_commands(Service& service, const Request& request) {
  return route_method(service, "process.Process", methods, address_command, request);
}

}  // namespace misfire::vm::e2b
