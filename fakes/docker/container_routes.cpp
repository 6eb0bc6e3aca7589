// A container's life: create, start, wait, stop, restart, kill, remove.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/routes.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/base/strings.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::docker {
namespace {

// `Cmd` and `Entrypoint` may each be a list or one string.
Words words_in(const Json& body, const char* name) {
  const auto found = body.find(name);
  if (found == body.end() || !found->is_string()) return field<Words>(body, name);
  return found->get<std::string>().empty() ? Words{} : Words{found->get<std::string>()};
}

std::string wait_result(int code, const Json& error = nullptr) {
  return to_wire({{"Error", error}, {"StatusCode", code}}) + '\n';
}

void report_exit(Exchange& exchange, const Container& container) {
  if (container.process) container.process->report_exit();
  const auto error = container.error.empty() ? Json() : Json{{"Message", container.error}};
  exchange.finish(wait_result(container.exit_code(), error));
}

// A negative number is no limit.
Duration grace_of(std::int64_t seconds) {
  return std::chrono::seconds(std::clamp<std::int64_t>(seconds, -1, INT32_MAX));
}

// Throws HttpError if there is no such signal.
Signal signal_named(std::string_view given) {
  static const auto names = split(
      "hup int quit ill trap abrt bus fpe kill usr1 segv usr2 pipe alrm term stkflt chld cont stop "
      "tstp ttin ttou urg xcpu xfsz vtalrm prof winch io pwr sys",
      ' ');
  constexpr int last_signal = 64;
  auto name = lowercase(given);
  if (name.starts_with("sig")) name.erase(0, 3);
  const auto number = parse_integer(name).value_or(0);
  if (number > last_signal || name.starts_with("rtm")) throw NotModelled("the signal " + name);
  if (number > 0) return static_cast<Signal>(number);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw HttpError(400, fmt::format("Invalid signal: {}", given));
  return static_cast<Signal>(found - names.begin() + 1);
}

// Options that change what the API reports later. The rest have nothing to act on.
void refuse_unmodelled_options(const Json& body, const Json& host) {
  const auto policy = field<std::string>(field(host, "RestartPolicy", Json::object()), "Name");
  if (!policy.empty() && policy != "no") throw NotModelled("the restart policy " + policy);
  const auto driver = field<std::string>(field(host, "LogConfig", Json::object()), "Type");
  if (!driver.empty() && driver != "json-file") throw NotModelled("the log driver " + driver);
  const auto check = field<Words>(field(body, "Healthcheck", Json::object()), "Test");
  if (!check.empty() && check[0] != "NONE") throw NotModelled("a health check");
  const auto signal = field<std::string>(body, "StopSignal");
  if (!signal.empty() && signal_named(signal) != Signal::term)
    throw NotModelled("the stop signal " + signal);
}

Duration asked_grace(const Context& context, const Container& container) {
  const auto seconds = context.request.parameter("t");
  return seconds.empty() ? container.config.stop_grace : grace_of(go_integer(seconds));
}

void on_exit(Container& container, std::function<void()> action) {
  container.listeners.emplace_back([action = std::move(action)](Container&, ContainerEvent event) {
    if (event == ContainerEvent::exited) action();
    return event != ContainerEvent::exited;
  });
}

bool start(Daemon& daemon, Exchange& exchange, const ContainerPtr& container) {
  return daemon.start(container, [&](LaunchSpec launch) {
    const auto how = exchange.start_command(container->guest.never_ends(launch));
    container->race_reversed = how.race_reversed;
    return start_for(exchange.shared_from_this(), container->guest, std::move(launch),
                     Loss::of_transport, how, /*recorded=*/true);
  });
}

void start_again(Daemon& daemon, Exchange& exchange, const ContainerPtr& container,
                 std::string_view reference) {
  container->restarting = false;
  if (daemon.down()) return;
  try {
    start(daemon, exchange, container);
    send(exchange, head(204));
  } catch (const HttpError& error) {
    const auto message = fmt::format("Cannot restart container {}: {}", reference, error.what());
    send(exchange, json_reply(500, {{"message", message}}));
  }
}

}  // namespace

ContainerConfig read_container_config(const Request& request) {
  const auto body = parse_object(request.body, "invalid JSON");
  const auto host = field(body, "HostConfig", Json::object());
  refuse_unmodelled_options(body, host);
  ContainerConfig config{std::string(request.parameter("name")), field<std::string>(body, "Image"),
                         words_in(body, "Entrypoint")};
  // `--entrypoint ""` clears the image's own.
  if (config.argv == Words{""}) config.argv.clear();
  config.entrypoint_size = config.argv.size();
  for (auto& word : words_in(body, "Cmd")) config.argv.push_back(std::move(word));
  config.labels = field<decltype(config.labels)>(body, "Labels");
  config.auto_remove = field<bool>(host, "AutoRemove");
  config.init = field<bool>(host, "Init");
  config.open_stdin = field<bool>(body, "OpenStdin");
  config.stdin_once = field<bool>(body, "StdinOnce");
  config.tty = field<bool>(body, "Tty");
  config.stop_grace = grace_of(
      field<std::int64_t>(body, "StopTimeout", default_stop_grace / std::chrono::seconds(1)));
  config.environment = field<Words>(body, "Env");
  config.user = field<std::string>(body, "User");
  config.working_directory = field<std::string>(body, "WorkingDir");
  return config;
}

void create_container(const Context& context) {
  auto config = read_container_config(with_image_config(context));
  if (config.image.empty() && config.argv.empty()) {
    throw HttpError(400, parse_object(context.request.body, "invalid JSON").empty()
                             ? "Config cannot be empty in order to create a container"
                             : "No command specified");
  }
  if (config.image.empty()) throw NotModelled("a container with no image");
  const auto container = context.daemon.create(std::move(config));
  send(*context.exchange, json_reply(201, {{"Id", container->id}, {"Warnings", Json::array()}}));
}

void start_container(const Context& context) {
  // The daemon goes by length alone, so as to let "{}" and "null" through.
  constexpr std::size_t longest_empty_body = 7;
  if (context.request.body.size() > longest_empty_body) {
    throw HttpError(400,
                    "starting container with non-empty request body was deprecated since API v1.22 "
                    "and removed in v1.24");
  }
  const bool started = start(context.daemon, *context.exchange, context.daemon.get(context.id));
  send(*context.exchange, head(started ? 204 : 304));
}

void stop_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto grace = asked_grace(context, *container);
  if (!container->running()) return send(*context.exchange, head(304));
  on_exit(*container, [exchange = context.exchange] { send(*exchange, head(204)); });
  context.daemon.stop(container, grace, Cause::client);
}

void restart_container(const Context& context) {
  auto& daemon = context.daemon;
  const auto container = daemon.get(context.id);
  const auto grace = asked_grace(context, *container);
  if (!container->running()) return start_again(daemon, *context.exchange, container, context.id);
  container->restarting = true;
  on_exit(*container,
          [&daemon, exchange = context.exchange, weak = std::weak_ptr(container), id = context.id] {
            // In the next step, when all who wait for this exit have seen it.
            exchange->world().scheduler().soon([&daemon, exchange, stopped = weak.lock(), id] {
              start_again(daemon, *exchange, stopped, id);
            });
          });
  daemon.stop(container, grace, Cause::client);
}

void check_terminal_size(const Request& request) {
  for (const char* side : {"h", "w"}) go_integer(request.parameter(side), "Atoi", 400);
}

void resize_container(const Context& context) {
  check_terminal_size(context.request);
  const auto container = context.daemon.get(context.id);
  if (!container->running())
    throw HttpError(409, fmt::format("Container {} is not running", container->id));
  send(*context.exchange, head(200));
}

void kill_container(const Context& context) {
  const auto given = context.request.parameter("signal");
  const auto signal = given.empty() ? Signal::kill : signal_named(given);
  const auto container = context.daemon.find(context.id);
  if (!container) {
    throw HttpError(404,
                    fmt::format("Cannot kill container: {0}: No such container: {0}", context.id));
  }
  if (!container->running()) {
    throw HttpError(409, fmt::format("Cannot kill container: {}: Container {} is not running",
                                     context.id, container->id));
  }
  context.daemon.signal(container, signal, Cause::client);
  send(*context.exchange, head(204));
}

void remove_container(const Context& context) {
  if (context.flag("link")) throw NotModelled("removing a link");
  const auto container = context.daemon.get(context.id);
  if (container->removing) {
    throw HttpError(409, fmt::format("removal of container {} is already in progress", context.id));
  }
  context.daemon.remove(container, context.flag("force"));
  send(*context.exchange, head(204));
}

void wait_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto& exchange = context.exchange;
  // The head goes out at once: `docker run` starts the container only when it has it.
  exchange->open(head(200, "application/json"), Framing::chunked);
  if (exchange->report({}).lost) {
    return exchange->finish(wait_result(-1, {{"Message", "context canceled"}}));
  }
  const auto condition = context.request.parameter("condition");
  const bool until_removed = condition == "removed";
  // Even a container that never ran is "not running", with exit code 0.
  if (!until_removed && condition != "next-exit" && !container->running()) {
    return report_exit(*exchange, *container);
  }
  container->listeners.emplace_back(
      [exchange, until_removed](Container& waited, ContainerEvent event) {
        const bool over =
            event == ContainerEvent::removed || (event == ContainerEvent::exited && !until_removed);
        if (over) report_exit(*exchange, waited);
        return !over;
      });
}

}  // namespace misfire::docker
