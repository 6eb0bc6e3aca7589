// A container's log. The reply has no end marker, so only the pod's phase says that it is whole.
#include <fmt/format.h>

#include "fakes/kubernetes/place.hpp"
#include "fakes/kubernetes/routes.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::kubernetes {
namespace {

void check_log_options(const Call& call) {
  auto options = call.options();
  for (const char* name : {"tailLines", "limitBytes", "sinceSeconds"}) {
    if (const auto number = call.number(name)) options[name] = *number;
  }
  constexpr Kind kind{"PodLogOptions", ""};
  validate({&kind, "", call.key.name}, options, [](const Place& given) {
    given["tailLines"].not_negative();
    given["limitBytes"].between(1, INT64_MAX);
    if (given["sinceSeconds"] && given["sinceTime"])
      return given.entry("").refuse(Flaw::forbidden,
                                    "sinceSeconds and sinceTime exclude each other");
    given["sinceSeconds"].between(1, INT64_MAX);
  });
}

std::optional<Duration> start_of(const Call& call) {
  if (const auto seconds = call.number("sinceSeconds"))
    return call.exchange->world().now() - as_seconds(*seconds);
  const auto text = call.parameter("sinceTime");
  if (text.empty()) return std::nullopt;
  const auto moment = read_time(text);
  if (!moment) throw HttpError(400, fmt::format("parsing time \"{}\": not RFC 3339", text));
  // The API server passes on whole seconds, so a client that resumes gets some lines again.
  return std::chrono::floor<std::chrono::seconds>(*moment);
}

struct LogReader {
  // Sends what is new. Returns whether there is more to come.
  bool operator()(const Log& log) {
    for (; next < log.lines().size() && room > 0 && !exchange->world().is_full(); ++next) {
      const auto [channel, text, at] = log.lines()[next];
      if (since && at < *since) continue;
      auto line = stamped ? exchange->world().record().issue(rfc3339_nano(at)) + ' ' : "";
      line += text;
      line.resize(std::min(line.size(), room));
      room -= line.size();
      exchange->send(std::move(line));
    }
    if (!exchange->connected()) return false;
    if (follows && log.is_open() && room > 0 && !exchange->world().is_full()) return true;
    exchange->observe({Source::Kind::output, source}, log.lines().text(),
                      is_still || !log.is_open());
    exchange->finish();
    return false;
  }

  ExchangePtr exchange;
  std::string source;
  bool is_still = false;  // Nothing is writing to it.
  bool follows = false;
  bool stamped = false;
  std::optional<Duration> since;
  std::size_t room = 0;
  std::size_t next = 0;
};

}  // namespace

void read_log(const Call& call) {
  if (const auto stream = call.parameter("stream"); !stream.empty() && stream != "All")
    throw NotModelled("one stream of a pod's log");
  const auto since = start_of(call);
  check_log_options(call);
  auto& pod = call.cluster.pod(call.key);
  const auto& container = pod.container(call.parameter("container"));
  const auto log = call.flag("previous") ? container.previous_log() : container.log();
  if (!log) {
    const auto which =
        fmt::format(R"(container "{}" in pod "{}")", container.name(), call.key.name);
    if (call.flag("previous"))
      throw HttpError(400, fmt::format("previous terminated {} not found", which));
    if (pod.has_ended()) throw HttpError(400, which + " is terminated");
    const auto why = text_at(container.status("ContainerCreating"), "state.waiting.reason");
    throw HttpError(400, fmt::format("{} is waiting to start: {}", which, why));
  }
  const auto& process = container.process();
  const auto lines = std::ssize(log->lines());
  LogReader reader{.exchange = call.exchange,
                   .source = process ? process->command() : "the pod " + call.key.target(),
                   .is_still = !process,
                   .follows = call.flag("follow"),
                   .stamped = call.flag("timestamps"),
                   .since = since,
                   .room = static_cast<std::size_t>(call.number("limitBytes").value_or(INT64_MAX)),
                   .next = static_cast<std::size_t>(
                       lines - std::min(lines, call.number("tailLines").value_or(lines)))};
  call.exchange->open({200, {{"Content-Type", "text/plain"}}}, Framing::chunked);
  if (!reader(*log)) return;
  container.machine()->carry(call.exchange);
  log->follow(std::move(reader));
}

}  // namespace misfire::vm::kubernetes
