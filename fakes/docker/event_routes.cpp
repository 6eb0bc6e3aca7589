// The stream of events.
#include <fmt/format.h>

#include "fakes/docker/filters.hpp"
#include "fakes/docker/routes.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

std::string attribute_of(const Event& event, const std::string& name) {
  const auto found = event.attributes.find(name);
  return found == event.attributes.end() ? "" : found->second;
}

bool is_wanted_event(const Filters& filters, const Event& event) {
  const auto names_actor = [&](const std::string& wanted) {
    return event.id.starts_with(wanted) || attribute_of(event, "name").starts_with(wanted);
  };
  const auto names_action = [&](const std::string& wanted) {
    return event.action == wanted || event.action.starts_with(wanted + ':');
  };
  const auto names_image = [&](const std::string& wanted) {
    const auto image = attribute_of(event, event.type == "image" ? "name" : "image");
    return wanted == event.id || wanted == image || wanted == image.substr(0, image.rfind(':'));
  };
  return filters.passes("event", names_action) && filters.passes_exactly("type", event.type) &&
         filters.passes_exactly("scope", "local") && filters.passes("image", names_image) &&
         filters.passes_labels(event.attributes) &&
         std::ranges::all_of(
             Words{"config", "container", "daemon", "network", "node", "plugin", "secret",
                   "service", "volume"},
             [&](const std::string& kind) { return filters.passes(kind, names_actor); });
}

std::string event_line(Recorder& record, const Event& event) {
  const auto at = run_epoch + event.at;
  Json line{{"Type", event.type},
            {"Action", event.action},
            {"Actor", {{"ID", event.id}, {"Attributes", event.attributes}}},
            {"scope", "local"},
            {"time", at / std::chrono::seconds(1)},
            {"timeNano", at / std::chrono::nanoseconds(1)}};
  for (const auto* time : {"time", "timeNano"}) record.issue(line[time].dump());
  if (event.type == "container" || event.type == "image") {
    line["status"] = event.action;
    line["id"] = event.id;
  }
  if (event.type == "container") line["from"] = attribute_of(event, "image");
  return to_wire(line) + '\n';
}

}  // namespace

void stream_events(const Context& context) {
  const auto& request = context.request;
  const auto since = request.parameter("since") == "0" ? std::optional<Duration>(-run_epoch)
                                                       : read_moment(request.parameter("since"));
  const auto until = read_moment(request.parameter("until"));
  if (since && until && *until < *since) {
    throw HttpError(400, fmt::format("`since` time ({}) cannot be after `until` time ({})",
                                     request.parameter("since"), request.parameter("until")));
  }
  const auto tell = [exchange = context.exchange,
                     filters = Filters::read(request)](const Event& event) {
    if (is_wanted_event(filters, event)) {
      if (event.on_told && exchange->connected()) event.on_told();
      exchange->send(event_line(exchange->world().record(), event));
    }
    return exchange->connected() && !exchange->delivered();
  };
  context.exchange->open(head(200, "application/json"), Framing::chunked);
  auto& events = context.daemon.events();
  auto& world = context.exchange->world();
  for (const auto& event : events.recent()) {
    // The events of one instant are a nanosecond apart, so some lie just ahead of the clock.
    if ((since || until) && event.at >= since.value_or(event.at) &&
        std::min(event.at, world.now()) <= until.value_or(event.at)) {
      tell(event);
    }
  }
  if (until && *until <= world.now()) return context.exchange->finish();
  if (until) world.scheduler().at(*until, [exchange = context.exchange] { exchange->finish(); });
  events.listen(tell);
}

}  // namespace misfire::docker
