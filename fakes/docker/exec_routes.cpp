// A further command in a running container: create, start, inspect.
#include <fmt/format.h>

#include "fakes/docker/routes.hpp"
#include "fakes/docker/streams.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::docker {
namespace {

std::optional<HttpError> why_it_cannot_start(Exec& exec, const LaunchSpec& launch) {
  if (exec.process || exec.failed_to_start) {
    return HttpError(409, fmt::format("Error: Exec command {} {}", exec.id,
                                      exec.running() ? "is already running" : "has already run"));
  }
  const auto complaint = runtime_complaint(exec.container->guest, launch);
  if (!complaint) return std::nullopt;
  exec.failed_to_start = true;
  return HttpError(400, "OCI runtime exec failed: exec failed: " + *complaint);
}

void notice_broken_pipe(const ExchangePtr& exchange, const ExecPtr& exec, StreamOptions options) {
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
  const auto body = parse_object(request.body, "invalid JSON");
  return {field<Words>(body, "Cmd"),         field<bool>(body, "AttachStdin"),
          field<bool>(body, "AttachStdout"), field<bool>(body, "AttachStderr"),
          field<bool>(body, "Tty"),          field<Words>(body, "Env"),
          field<std::string>(body, "User"),  field<std::string>(body, "WorkingDir")};
}

void create_exec(const Context& context) {
  const auto exec =
      context.daemon.create_exec(context.daemon.get(context.id), read_exec_config(context.request));
  send(*context.exchange, json_reply(201, {{"Id", exec->id}}));
}

void start_exec(const Context& context) {
  const auto exec = context.daemon.get_exec(context.id);
  const auto& exchange = context.exchange;
  const auto& config = exec->config;
  const auto body = parse_object(context.request.body, "invalid JSON");
  const bool detach = field<bool>(body, "Detach");
  // `Tty` in this request chooses the framing; `Tty` at creation, whether there is a terminal.
  const bool framed = !field<bool>(body, "Tty");
  const StreamOptions options{config.attach_stdin, config.attach_stdout,
                              config.attach_stderr && framed, config.tty, framed};
  auto launch = exec->container->launch(config);
  if (const auto error = why_it_cannot_start(*exec, launch)) {
    if (detach) throw HttpError(*error);
    // The connection is taken over before the check, so the error passes for output.
    hijack(*exchange);
    exchange->send(options.pack(Channel::out, fmt::format("{}\r\n", error->what())));
    return exchange->finish();
  }
  exec->process = start_for(exchange, exec->container->guest, std::move(launch));
  if (detach) {
    if (!config.tty) exec->process->close_stdin();
    return send(*exchange, head(200));
  }
  hijack(*exchange);
  notice_broken_pipe(exchange, exec, options);
  Attachment::open(exchange, options)->join(exec->process);
}

void resize_exec(const Context& context) {
  check_terminal_size(context.request);
  if (!context.daemon.get_exec(context.id)->running()) throw HttpError(404, "no such exec");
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
                        {"DetachKeys", ""},
                        {"Pid", exec->process ? exec->process->pid() : 0}}));
}

}  // namespace misfire::docker
