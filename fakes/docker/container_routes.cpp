// A container's life: create, start, wait, stop, kill, remove.
#include <fmt/format.h>

#include "fakes/docker/routes.hpp"
#include "harness/text/strings.hpp"
#include "harness/wire/world.hpp"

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
  exchange.finish(wait_result(container.exit_code()));
}

}  // namespace

ContainerConfig read_container_config(const Request& request) {
  const auto body = parse_object(request.body, "invalid JSON");
  const auto host = field(body, "HostConfig", Json::object());
  ContainerConfig config{std::string(request.parameter("name")), field<std::string>(body, "Image"),
                         words_in(body, "Entrypoint")};
  for (auto& word : words_in(body, "Cmd")) config.argv.push_back(std::move(word));
  config.labels = field<decltype(config.labels)>(body, "Labels");
  config.auto_remove = field<bool>(host, "AutoRemove");
  config.open_stdin = field<bool>(body, "OpenStdin");
  if (field<bool>(body, "Tty")) throw NotModelled("a container with a TTY");
  const auto policy = field<std::string>(field(host, "RestartPolicy", Json::object()), "Name");
  if (!policy.empty() && policy != "no") throw NotModelled("the restart policy " + policy);
  return config;
}

void create_container(const Context& context) {
  auto config = read_container_config(context.request);
  if (config.image.empty() && config.argv.empty()) throw HttpError(400, "No command specified");
  const auto container = context.daemon.create(std::move(config));
  send(*context.exchange, json_reply(201, {{"Id", container->id}, {"Warnings", Json::array()}}));
}

void start_container(const Context& context) {
  send(*context.exchange, head(context.daemon.start(context.daemon.get(context.id)) ? 204 : 304));
}

void stop_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  if (!container->running()) return send(*context.exchange, head(304));
  container->listeners.emplace_back(
      [exchange = context.exchange](Container&, ContainerEvent event) {
        if (event == ContainerEvent::exited) send(*exchange, head(204));
        return event != ContainerEvent::exited;
      });
  const auto seconds = parse_integer(context.request.parameter("t"));
  const auto grace = seconds
                         ? std::chrono::seconds(std::clamp<std::int64_t>(*seconds, -1, INT32_MAX))
                         : default_stop_grace;
  context.daemon.stop(container, grace, Cause::client);
}

void kill_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  if (!container->running()) {
    throw HttpError(409, fmt::format("Cannot kill container: {}: Container {} is not running",
                                     context.id, container->id));
  }
  const auto name = replace_all(lowercase(context.request.parameter("signal")), "sig", "");
  const bool term = name == "term" || name == "15";
  if (!term && !name.empty() && name != "kill" && name != "9")
    throw NotModelled("the signal " + name);
  container->process->signal(term ? Signal::term : Signal::kill, Cause::client);
  send(*context.exchange, head(204));
}

void remove_container(const Context& context) {
  context.daemon.remove(context.daemon.get(context.id), context.flag("force"));
  send(*context.exchange, head(204));
}

void wait_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto& exchange = context.exchange;
  // The head goes out at once: `docker run` starts the container only when it has it.
  exchange->open(head(200, "application/json"), Framing::chunked);
  if (const auto* fault = exchange->struck_by("exit_minus_one")) {
    exchange->conveyed(*fault);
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
