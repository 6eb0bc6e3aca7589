// Output streams: attach, logs and exec. None of them carries an exit code or an end marker.
#include <fmt/format.h>

#include "fakes/docker/routes.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/text/strings.hpp"
#include "harness/text/time.hpp"
#include "harness/wire/big_endian.hpp"
#include "harness/wire/world.hpp"

namespace misfire::docker {
namespace {

struct Channels {
  bool out = false;
  bool err = false;

  bool has(Channel channel) const { return channel == Channel::out ? out : err; }
};

std::string frame(Channel channel, std::string_view payload) {
  return (to_big_endian(static_cast<std::uint64_t>(channel) << 24, 4) +
          to_big_endian(payload.size(), 4))
      .append(payload);
}

// The daemon takes over the connection, so the reply has none of its usual headers.
void hijack(Exchange& exchange) {
  Response response{200, {{"Content-Type", "application/vnd.docker.raw-stream"}}};
  if (!exchange.request().header("upgrade").empty()) {
    response.status = 101;
    response.reason = "UPGRADED";
    response.headers.insert(response.headers.end(),
                            {{"Connection", "Upgrade"}, {"Upgrade", "tcp"}});
  }
  exchange.open(std::move(response), Framing::until_close);
}

void stream_process(const ExchangePtr& exchange, const ProcessPtr& process, Channels channels,
                    bool with_stdin) {
  relay(exchange, process,
        {.output =
             [exchange, channels](Channel channel, std::string_view bytes) {
               if (channels.has(channel)) exchange->send(frame(channel, bytes));
             },
         .exit = [exchange](int) { exchange->finish(); }});
  if (!with_stdin) return;
  exchange->on_input([process](std::string_view bytes, bool) { process->write_stdin(bytes); });
  exchange->on_input_end([process] { process->close_stdin(); });
}

void observe_log(Exchange& exchange, const Container& container) {
  std::string text;
  for (const auto& entry : container.log) {
    if (entry.channel == Channel::out) text += entry.line;
  }
  exchange.observe("output of " + container.command.text, std::move(text), !container.running());
}

}  // namespace

void attach_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto& exchange = context.exchange;
  const Channels channels{context.flag("stdout"), context.flag("stderr")};
  const bool with_stdin = context.flag("stdin") && container->config.open_stdin;
  hijack(*exchange);
  for (const auto& entry : context.flag("logs") ? container->log : std::vector<LogEntry>{}) {
    if (channels.has(entry.channel)) exchange->send(frame(entry.channel, entry.line));
  }
  if (!context.flag("stream")) return exchange->finish();
  if (container->running())
    return stream_process(exchange, container->process, channels, with_stdin);
  if (with_stdin) throw NotModelled("input to a container that has not started");
  container->listeners.emplace_back([=](Container& attached, ContainerEvent event) {
    if (event == ContainerEvent::started)
      stream_process(exchange, attached.process, channels, with_stdin);
    if (event == ContainerEvent::removed) exchange->finish();
    return false;
  });
}

void container_logs(const Context& context) {
  const Channels channels{context.flag("stdout"), context.flag("stderr")};
  if (!channels.out && !channels.err)
    throw HttpError(400, "Bad parameters: you must choose at least one stream");
  if (context.flag("since") || context.flag("until")) throw NotModelled("logs with since or until");
  const auto container = context.daemon.get(context.id);
  const auto& exchange = context.exchange;
  const auto send_entry = [=, stamped = context.flag("timestamps")](const LogEntry& entry) {
    if (!channels.has(entry.channel)) return;
    const auto prefix = stamped ? exchange->world().issue(rfc3339_nano(entry.at)) + ' ' : "";
    exchange->send(frame(entry.channel, prefix + entry.line));
  };
  exchange->open(head(200), Framing::chunked);
  const auto& log = container->log;
  const auto tail = parse_integer(context.request.parameter("tail")).value_or(-1);
  const auto first = tail < 0 ? 0 : std::max<std::int64_t>(0, std::ssize(log) - tail);
  std::for_each(log.begin() + first, log.end(), send_entry);
  if (!context.flag("follow") || !container->running()) {
    observe_log(*exchange, *container);
    return exchange->finish();
  }
  container->listeners.emplace_back([=](Container& followed, ContainerEvent event) {
    if (event == ContainerEvent::logged) {
      send_entry(followed.log.back());
      return true;
    }
    observe_log(*exchange, followed);
    exchange->finish();
    return false;
  });
}

ExecConfig read_exec_config(const Request& request) {
  const auto body = parse_object(request.body, "invalid JSON");
  if (field<bool>(body, "Tty")) throw NotModelled("an exec with a TTY");
  return {field<Words>(body, "Cmd"), field<bool>(body, "AttachStdin"),
          field<bool>(body, "AttachStdout"), field<bool>(body, "AttachStderr")};
}

void create_exec(const Context& context) {
  const auto exec =
      context.daemon.create_exec(context.daemon.get(context.id), read_exec_config(context.request));
  send(*context.exchange, json_reply(201, {{"Id", exec->id}}));
}

void start_exec(const Context& context) {
  const auto exec = context.daemon.get_exec(context.id);
  const auto& exchange = context.exchange;
  const bool detach = field<bool>(parse_object(context.request.body, "invalid JSON"), "Detach");
  if (exec->process) {
    const auto complaint = fmt::format("Error: Exec command {} {}", exec->id,
                                       exec->running() ? "is already running" : "has already run");
    if (detach) throw HttpError(409, complaint);
    // The connection is taken over before the check, so the error passes for output.
    hijack(*exchange);
    exchange->send(frame(Channel::out, complaint + "\r\n"));
    return exchange->finish();
  }
  context.daemon.exec_started(
      *exec, start_for(exchange, provider_name, context.daemon.exec_script(*exec)));
  if (detach) return send(*exchange, head(200));
  hijack(*exchange);
  const Channels channels{exec->config.attach_stdout, exec->config.attach_stderr};
  exec->process->watch({.on_output = [exchange, channels, weak = std::weak_ptr(exec)](
                                         Channel channel, std::string_view) {
    const auto writer = weak.lock();
    if (writer && channels.has(channel) && exchange->gone_since() < exchange->world().now()) {
      writer->broken_pipe = true;
    }
  }});
  stream_process(exchange, exec->process, channels, exec->config.attach_stdin);
}

void inspect_exec(const Context& context) {
  const auto exec = context.daemon.get_exec(context.id);
  const auto& config = exec->config;
  auto code = exec->exit_code();
  if (code) exec->process->report_exit();
  if (const auto* fault = context.exchange->struck_by("exit_minus_one")) {
    context.exchange->conveyed(*fault);
    code = -1;
  }
  send(*context.exchange,
       json_reply(200, {{"ID", exec->id},
                        {"Running", exec->running() && !code},
                        {"ExitCode", code ? Json(*code) : Json()},
                        {"ProcessConfig",
                         {{"tty", false},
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
