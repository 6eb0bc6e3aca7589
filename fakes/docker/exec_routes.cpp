// A further command in a running container: create, start, inspect.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/docker/links.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "fakes/docker/streams.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::docker {
namespace {

std::optional<HttpError> why_it_cannot_start(Exec& exec, const LaunchSpec& launch, ApiVersion api) {
  if (exec.process || exec.failed_with) {
    return HttpError(409, fmt::format("Error: Exec command {} {}", exec.id,
                                      exec.running() ? "is already running" : "has already run"));
  }
  const auto error_message = runtime_error_message(exec.container->guest, launch);
  if (!error_message) return std::nullopt;
  // Since Docker 28 a missing program has its own code.
  exec.failed_with = api.at_least(48) && !contains(*error_message, "permission denied") ? 127 : 126;
  return HttpError(400, "OCI runtime exec failed: exec failed: " + *error_message);
}

void announce_exec(Daemon& daemon, const Exec& exec, std::string_view action) {
  const auto& argv = exec.config.argv;
  daemon.announce(
      *exec.container,
      fmt::format("{}: {} {}", action, argv[0], fmt::join(argv.begin() + 1, argv.end(), " ")),
      {{"execID", exec.id}});
}

void announce_end(Daemon& daemon, const Exec& exec) {
  exec.process->watch({.on_exit = [&daemon, id = exec.id, process = exec.process.get(),
                                   weak = std::weak_ptr(exec.container)] {
    if (const auto container = weak.lock()) {
      daemon.announce(*container, "exec_die",
                      {{"execID", id}, {"exitCode", std::to_string(process->exit_code())}});
    }
  }});
}

void notice_broken_pipe(const ExchangePtr& exchange, const ExecPtr& exec,
                        const StreamOptions& options) {
  exec->process->watch({.on_output = [exchange, options, weak = std::weak_ptr(exec)](
                                         Channel channel, std::string_view) {
    const auto writer = weak.lock();
    if (!writer || !options.has(channel) || exchange->gone_since() >= exchange->world().now())
      return;
    writer->broken_streams.insert(options.terminal ? Channel::out : channel);
    writer->abandoned = std::ssize(writer->broken_streams) == (options.out && options.err ? 2 : 1);
  }});
}

struct ExitState {
  bool running = false;
  std::optional<std::int64_t> code;
};

ExitState reported_state(Exchange& exchange, const Exec& exec) {
  const ExitStatus truth{exec.exit_code()};
  const auto status = exchange.report(truth);
  exchange.observe({Source::Kind::state, exec.command.text},
                   truth.code ? std::to_string(*truth.code) : "running", truth.code.has_value());
  if (status == truth && truth.code && exec.process) exec.process->report_exit();
  // A code that is withheld goes with a command that seems to run on.
  return {!status.code && (truth.code || exec.running()), status.code};
}

}  // namespace

ExecConfig read_exec_config(const Request& request) {
  // docker-py sends the container's id along, and dockerode options of its own.
  const auto body =
      known_fields(json_body(request), "",
                   {"AttachStderr AttachStdin AttachStdout Cmd DetachKeys Env Tty User WorkingDir",
                    "ConsoleSize Container Detach Privileged abortSignal"});
  const auto keys = field<std::string>(body, "DetachKeys");
  if (!read_detach_keys(keys))
    throw HttpError(500, fmt::format("Invalid escape keys ({}) provided", keys));
  return {field<Words>(body, "Cmd"),
          field<bool>(body, "AttachStdin"),
          field<bool>(body, "AttachStdout"),
          field<bool>(body, "AttachStderr"),
          field<bool>(body, "Tty"),
          field<Words>(body, "Env"),
          field<std::string>(body, "User"),
          field<std::string>(body, "WorkingDir"),
          keys};
}

void create_exec(const Context& context) {
  auto config = read_exec_config(context.request);
  const auto container = context.daemon.get(context.id);
  if (container->running()) {
    auto variables = link_variables(context.daemon, *container);
    for (const auto* own : {&container->config.environment, &config.environment})
      variables.insert(variables.end(), own->begin(), own->end());
    config.environment = std::move(variables);
  }
  const auto exec = context.daemon.create_exec(container, std::move(config));
  announce_exec(context.daemon, *exec, "exec_create");
  send(*context.exchange, json_reply(201, {{"Id", exec->id}}));
}

void start_exec(const Context& context) {
  const auto exec = context.daemon.get_exec(context.id);
  const auto& exchange = context.exchange;
  const auto& config = exec->config;
  const auto body =
      known_fields(json_body(context.request), "",
                   {"Detach Tty", "ConsoleSize abortSignal hijack stderr stdin stdout stream"});
  if (exec->container->paused) {
    throw HttpError(409, fmt::format("Container {} is paused, unpause the container before exec",
                                     exec->container->id));
  }
  const bool detach = field<bool>(body, "Detach");
  // `Tty` in this request chooses the framing; `Tty` at creation, whether there is a terminal.
  const bool framed = !field<bool>(body, "Tty");
  const StreamOptions options{.in = config.attach_stdin,
                              .out = config.attach_stdout,
                              .err = config.attach_stderr && framed,
                              .terminal = config.tty,
                              .framed = framed,
                              .detach_keys = *read_detach_keys(config.detach_keys)};
  auto launch = exec->container->launch(config);
  if (!exec->process && !exec->failed_with) announce_exec(context.daemon, *exec, "exec_start");
  if (const auto error = why_it_cannot_start(*exec, launch, context.api)) {
    if (detach) throw HttpError(*error);
    // The connection is taken over before the check, so the error passes for output.
    hijack(*exchange, framed);
    exchange->send(options.pack(Channel::out, fmt::format("{}\r\n", error->what())));
    return exchange->finish();
  }
  exec->process = start_for(exchange, exec->container->guest, std::move(launch));
  announce_end(context.daemon, *exec);
  if (detach) {
    if (!config.tty) exec->process->close_stdin();
    return send(*exchange, head(200));
  }
  hijack(*exchange, framed);
  notice_broken_pipe(exchange, exec, options);
  Attachment::open(exchange, options)->join(exec->process);
}

void resize_exec(const Context& context) {
  check_terminal_size(context.request);
  const auto exec = context.daemon.get_exec(context.id);
  if (!exec->running()) throw HttpError(404, "no such exec");
  if (exec->process) resize_terminal(*exec->process, context.request);
  send(*context.exchange, head(200));
}

void inspect_exec(const Context& context) {
  const auto exec = context.daemon.get_exec(context.id);
  const auto& config = exec->config;
  const auto state = reported_state(*context.exchange, *exec);
  send(*context.exchange,
       json_reply(200, {{"ID", exec->id},
                        {"Running", state.running},
                        {"ExitCode", state.code ? Json(*state.code) : Json()},
                        {"ProcessConfig",
                         {{"tty", config.tty},
                          {"entrypoint", config.argv.front()},
                          {"arguments", Words(config.argv.begin() + 1, config.argv.end())},
                          {"privileged", false}}},
                        {"OpenStdin", config.attach_stdin},
                        {"OpenStdout", config.attach_stdout},
                        {"OpenStderr", config.attach_stderr},
                        {"CanRemove", false},
                        {"ContainerID", exec->container->id},
                        {"DetachKeys", config.detach_keys.empty()
                                           ? ""
                                           : base64_encode(*read_detach_keys(config.detach_keys))},
                        {"Pid", exec->process ? exec->host_pid : 0}}));
}

}  // namespace misfire::docker
