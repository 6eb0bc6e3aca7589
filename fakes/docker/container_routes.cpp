// A container's life: create, start, wait, stop, restart, kill, rename, update, remove, prune.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/file_changes.hpp"
#include "fakes/docker/filters.hpp"
#include "fakes/docker/links.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::docker {
namespace {

void report_exit(Exchange& exchange, std::int64_t code, const char* error) {
  Json result{{"StatusCode", code}};
  if (error != nullptr) result["Error"] = {{"Message", error}};
  if (ApiVersion::of(exchange.request()).is_old()) result.emplace("Error", nullptr);
  exchange.finish(to_wire(result) + '\n');
}

void report_exit(Exchange& exchange, const Container& container) {
  if (container.process) container.process->report_exit();
  const auto& error = container.start_error;
  report_exit(exchange, container.exit_code(),
              error ? error->in(ApiVersion::of(exchange.request())).what() : nullptr);
}

struct StopRequest {
  Duration grace;
  std::optional<Signal> signal{};
};

StopRequest read_stop(const Context& context, const Container& container) {
  const auto seconds = context.request.parameter("t");
  StopRequest stop{seconds.empty() ? container.config.stop_grace : grace_of(go_integer(seconds))};
  const auto signal = context.request.parameter("signal");
  try {
    if (!signal.empty() && context.api.at_least(42)) stop.signal = signal_named(signal);
  } catch (const Reworded& error) {
    throw HttpError(500, fmt::format("cannot stop container: {}: {}", context.id,
                                     error.in(context.api).what()));
  }
  return stop;
}

// As the request's daemon words it.
std::string words_of(const HttpError& error, ApiVersion api) {
  const auto* reworded = dynamic_cast<const Reworded*>(&error);
  return reworded == nullptr ? error.what() : reworded->in(api).what();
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
    daemon.announce(*container, "restart");
    send(exchange, head(204));
  } catch (const HttpError& error) {
    const auto message = fmt::format("Cannot restart container {}: {}", reference,
                                     words_of(error, ApiVersion::of(exchange.request())));
    send(exchange, json_reply(500, {{"message", message}}));
  }
}

}  // namespace

void create_container(const Context& context) {
  const auto body = with_image_config(context.daemon, read_create_body(context.request));
  auto config = read_container_config(body, context.request.parameter("name"));
  if (body.empty()) {
    throw Reworded(400, "Config cannot be empty in order to create a container",
                   "config cannot be empty in order to create a container");
  }
  if (config.image.empty() && config.argv.empty())
    throw Reworded(400, "No command specified", "no command specified");
  if (config.image.empty()) throw NotModelled("a container with no image");
  if (const auto wanted = context.request.parameter("platform"); !wanted.empty()) {
    auto& images = context.daemon.images();
    config.made_from = images.for_platform(images.get(config.image), Platform::parse(wanted));
    if (config.made_from->platform != Platform::parse(wanted)) {
      throw HttpError(404,
                      fmt::format("image with reference {} was found but does not match the "
                                  "specified platform: wanted {}, actual: linux/{}",
                                  config.image, wanted, config.made_from->platform.architecture));
    }
  }
  config.for_old_daemon = context.api.is_old();
  for (const auto& [reference, wanted] : config.networks) {
    if (const auto network = context.daemon.networks().find(reference))
      Networks::check(*network, wanted, about_network(reference));
  }
  config.links = read_links(context.daemon, config);
  Words warnings;
  if (config.network_mode == "host" && !config.bindings.empty())
    warnings.emplace_back("Published ports are discarded when using host network mode");
  if (context.api.at_least(44) && !field<std::string>(body, "MacAddress").empty()) {
    warnings.emplace_back(
        "The container-wide MacAddress field is now deprecated. It should be specified in "
        "EndpointsConfig instead.");
  }
  const auto container = context.daemon.create(std::move(config));
  send(*context.exchange, json_reply(201, {{"Id", container->id}, {"Warnings", warnings}}));
}

void start_container(const Context& context) {
  // The daemon goes by length alone, so as to let "{}" and "null" through.
  constexpr std::size_t longest_empty_body = 7;
  if (context.request.body.size() > longest_empty_body) {
    throw HttpError(400,
                    "starting container with non-empty request body was deprecated since API v1.22 "
                    "and removed in v1.24");
  }
  if (!context.request.parameter("checkpoint").empty()) throw NotModelled("checkpoints");
  const bool started = start(context.daemon, *context.exchange, context.daemon.get(context.id));
  send(*context.exchange, head(started ? 204 : 304));
}

void stop_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto [grace, signal] = read_stop(context, *container);
  if (!container->active()) return send(*context.exchange, head(304));
  container->on_exit([exchange = context.exchange] { send(*exchange, head(204)); });
  context.daemon.stop(container, grace, Cause::client, signal);
}

void restart_container(const Context& context) {
  auto& daemon = context.daemon;
  const auto container = daemon.get(context.id);
  const auto [grace, signal] = read_stop(context, *container);
  if (!container->active()) return start_again(daemon, *context.exchange, container, context.id);
  container->restarting = true;
  container->on_exit(
      [&daemon, exchange = context.exchange, weak = std::weak_ptr(container), id = context.id] {
        // In the next step, when all who wait for this exit have seen it.
        exchange->world().scheduler().soon([&daemon, exchange, stopped = weak.lock(), id] {
          start_again(daemon, *exchange, stopped, id);
        });
      });
  daemon.stop(container, grace, Cause::client, signal);
}

void check_terminal_size(const Request& request) {
  for (const char* side : {"h", "w"}) go_integer(request.parameter(side), "Atoi", 400);
}

void resize_terminal(Process& process, const Request& request) {
  const auto side = [&](const char* name) {
    return static_cast<int>(parse_integer(request.parameter(name)).value_or(0));
  };
  process.resize_terminal(side("h"), side("w"));
}

void resize_container(const Context& context) {
  const auto& request = context.request;
  check_terminal_size(request);
  const auto container = context.daemon.get(context.id);
  container->need_running();
  resize_terminal(*container->process, request);
  context.daemon.announce(*container, "resize",
                          {{"height", std::string(request.parameter("h"))},
                           {"width", std::string(request.parameter("w"))}});
  send(*context.exchange, head(200));
}

void kill_container(const Context& context) {
  const auto given = context.request.parameter("signal");
  const bool old = context.api.is_old();
  // The old daemon reads the signal first, and refuses it in other words.
  if (old && !given.empty()) signal_named(given);
  try {
    const auto signal = given.empty() ? Signal::kill : signal_named(given);
    const auto container = context.daemon.get(context.id);
    if (!container->active()) container->need_running();
    context.daemon.signal(container, signal, Cause::client);
  } catch (const HttpError& error) {
    throw HttpError(error.status(),
                    fmt::format("{} kill container: {}: {}", old ? "Cannot" : "cannot", context.id,
                                words_of(error, context.api)));
  }
  send(*context.exchange, head(204));
}

void rename_container(const Context& context) {
  context.daemon.rename(*context.daemon.get(context.id),
                        std::string(context.request.parameter("name")));
  send(*context.exchange, head(204));
}

void update_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  if (container->removing) {
    throw HttpError(
        500,
        fmt::format(
            "Cannot update container {}: container is marked for removal and cannot be \"update\"",
            container->id));
  }
  update_config(container->config, container->id, json_body(context.request));
  context.daemon.announce(*container, "update");
  send(*context.exchange, json_reply(200, {{"Warnings", nullptr}}));
}

void prune_containers(const Context& context) {
  const auto filters = Filters::read(context.request, "label label! until");
  Json ids;
  std::int64_t reclaimed = 0;
  for (const auto& container : std::vector(context.daemon.containers())) {
    if (container->active() || container->removing ||
        !filters.lets_prune(container->config.labels, container->created,
                            context.exchange->world().now())) {
      continue;
    }
    ids.push_back(container->id);
    reclaimed += size_of_changes(context.exchange->world(), *container);
    context.daemon.remove(container, false);
  }
  send(*context.exchange,
       json_reply(200, {{"ContainersDeleted", ids}, {"SpaceReclaimed", reclaimed}}));
}

void remove_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  if (context.flag("link"))
    throw HttpError(500, "Conflict, cannot remove the default link name of the container");
  if (container->removing) {
    throw HttpError(409, fmt::format("removal of container {} is already in progress", context.id));
  }
  context.daemon.remove(container, context.flag("force"), context.flag("v"));
  send(*context.exchange, head(204));
}

void remove_link(const Context& context) {
  if (!context.flag("link")) throw NotModelled("removing a container by the name of a link");
  const auto& alias = context.request.segments.back();
  const auto container = context.daemon.find(context.id);
  const auto is_it = [&](const ContainerLink& link) {
    return link.alias == alias && context.daemon.find(link.container);
  };
  if (!container || std::erase_if(container->config.links, is_it) == 0)
    throw HttpError(404, fmt::format("No such container: {}/{}", context.id, alias));
  send(*context.exchange, head(204));
}

void wait_container(const Context& context) {
  const auto condition = context.request.parameter("condition");
  if (!context.api.is_old() && !condition.empty() &&
      !is_among(condition, "next-exit not-running removed")) {
    throw HttpError(400, fmt::format("invalid condition: \"{}\"", condition));
  }
  const auto container = context.daemon.get(context.id);
  const auto& exchange = context.exchange;
  // The head goes out at once: `docker run` starts the container only when it has it.
  exchange->open(head(200, "application/json"), Framing::chunked);
  if (exchange->report({}).lost) return report_exit(*exchange, -1, "context canceled");
  const bool until_removed = condition == "removed";
  // Even a container that never ran is "not running", with exit code 0.
  if (!until_removed && condition != "next-exit" && !container->active()) {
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
