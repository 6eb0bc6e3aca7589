// A container's output: attach and logs.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/filters.hpp"
#include "fakes/docker/routes.hpp"
#include "fakes/docker/streams.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::docker {
namespace {

StreamOptions stream_options(const Context& context, const ContainerConfig& config) {
  return {.in = config.open_stdin && context.flag("stdin"),
          .out = context.flag("stdout"),
          .err = context.flag("stderr"),
          .terminal = config.tty,
          .framed = !config.tty,
          .closes_stdin = config.stdin_once};
}

void observe_log(Exchange& exchange, const Container& container) {
  exchange.observe({Source::Kind::output, container.command.text},
                   container.log.text(SIZE_MAX, Channel::out), !container.running());
}

struct LogReader {
  // False once the log has gone past `until`, or the run past a limit.
  bool send(const LineLog::Entry& entry) const {
    if ((until && entry.at > *until) || exchange->world().is_full()) return false;
    if (!options.has(entry.channel) || (since && entry.at < *since)) return true;
    auto prefix = stamped ? exchange->world().record().issue(rfc3339_nano(entry.at)) + ' ' : "";
    exchange->send(options.pack(entry.channel, prefix.append(entry.line)));
    return true;
  }

  void finish(const Container& container) const {
    observe_log(*exchange, container);
    exchange->finish();
  }

  ExchangePtr exchange;
  StreamOptions options;
  bool stamped = false;
  std::optional<Duration> since;
  std::optional<Duration> until;
};

}  // namespace

void attach_container(const Context& context) {
  const auto& exchange = context.exchange;
  const auto container = context.daemon.find(context.id);
  // The connection is taken over before the look-up, so these errors are not JSON.
  const auto refuse = [&](int status, const std::string& why) {
    exchange->reply({status, {{"Content-Type", stream_type(context.request, false)}}, why + "\r\n"},
                    Framing::until_close);
  };
  const auto asked_keys = context.request.parameter("detachKeys");
  const auto detach_keys = read_detach_keys(asked_keys);
  if (!detach_keys)
    return refuse(400, fmt::format("Invalid detach keys ({}) provided", asked_keys));
  if (!container) return refuse(404, "No such container: " + context.id);
  if (container->paused || container->restart_due) {
    return refuse(409, fmt::format("container {} is {}, {}", context.id, container->status(),
                                   container->paused ? "unpause the container before attach"
                                                     : "wait until the container is running"));
  }
  auto options = stream_options(context, container->config);
  options.detach_keys = *detach_keys;
  hijack(*exchange, options.framed);
  for (std::size_t at = 0, count = context.flag("logs") ? container->log.size() : 0; at < count;
       ++at) {
    const auto entry = container->log[at];
    if (options.has(entry.channel)) exchange->send(options.pack(entry.channel, entry.line));
  }
  context.daemon.announce(*container, "attach");
  if (!context.flag("stream")) return exchange->finish();
  const auto attachment = Attachment::open(exchange, options);
  if (container->running()) return attachment->join(container->process);
  container->listeners.emplace_back([=](Container& attached, ContainerEvent event) {
    if (event == ContainerEvent::started) {
      attachment->join(attached.process);
    } else {
      exchange->finish();
    }
    return false;
  });
}

void container_logs(const Context& context) {
  if (!context.flag("stdout") && !context.flag("stderr"))
    throw HttpError(400, "Bad parameters: you must choose at least one stream");
  const auto container = context.daemon.get(context.id);
  if (container->removing) {
    throw HttpError(409, "can not get logs from container which is dead or marked for removal");
  }
  if (!container->config.keeps_log)
    throw HttpError(501, "configured logging driver does not support reading");
  const auto& request = context.request;
  const LogReader reader{context.exchange, stream_options(context, container->config),
                         context.flag("timestamps"), read_moment(request.parameter("since")),
                         read_moment(request.parameter("until"))};
  context.exchange->set_error_frame([framed = reader.options.framed](std::string_view message) {
    const auto text = fmt::format("Error grabbing logs: {}\n", message);
    return framed ? frame(3, text) : text;
  });
  context.exchange->open(
      head(200, context.api.is_old() ? "" : stream_type(request, reader.options.framed)),
      Framing::chunked);
  const auto& log = container->log;
  const auto tail = parse_integer(request.parameter("tail")).value_or(-1);
  const auto first = tail < 0 ? 0 : std::max<std::int64_t>(0, std::ssize(log) - tail);
  bool more = true;
  for (auto at = first; more && at < std::ssize(log); ++at) more = reader.send(log[at]);
  if (!more || !context.flag("follow") || !container->running()) return reader.finish(*container);
  container->listeners.emplace_back([reader](Container& followed, ContainerEvent event) {
    const auto& lines = followed.log;
    if (event == ContainerEvent::logged && reader.send(lines[lines.size() - 1])) return true;
    reader.finish(followed);
    return false;
  });
}

}  // namespace misfire::docker
