// A watch: the changes since a resource version, and then each as it comes.
#include <fmt/format.h>

#include "fakes/kubernetes/listing.hpp"
#include "fakes/kubernetes/presentation.hpp"
#include "fakes/kubernetes/selector.hpp"
#include "fakes/kubernetes/status.hpp"

namespace misfire::vm::kubernetes {
namespace {

// A server picks a time between this and twice as much.
constexpr Duration default_watch_life = std::chrono::minutes(30);
constexpr Duration bookmark_interval = std::chrono::minutes(1);
// So that a client can resume from the end, one comes this long before it.
constexpr Duration last_bookmark_lead = std::chrono::seconds(2);

std::string watch_event(std::string_view type, const Json& object) {
  return to_wire({{"type", type}, {"object", object}}) + '\n';
}

class Watch : public std::enable_shared_from_this<Watch> {
 public:
  explicit Watch(const Call& call) : call_(call), selector_(call.key, call.request()) {}

  bool is_open() const { return !ended_ && call_.exchange->connected(); }

  void send_what_exists() {
    for (const auto& [key, object] : store().objects()) {
      if (selector_.matches(key, *object)) send("ADDED", key, *object);
    }
  }

  // To a watcher, an object that begins or ceases to match is added or deleted.
  void take(const Change& change) {
    const bool matched = change.before && selector_.matches(change.key, *change.before);
    if (!change.erased && selector_.matches(change.key, *change.after))
      return send(matched ? "MODIFIED" : "ADDED", change.key, *change.after);
    if (!matched) return;
    // So it is shown as it last matched.
    auto last = *change.before;
    last["metadata"]["resourceVersion"] = at(*change.after, "metadata.resourceVersion");
    send("DELETED", change.key, last);
  }

  void send_bookmark(bool ends_initial_events = false) const {
    Json mark{{"kind", call_.key.kind->name}, {"apiVersion", call_.key.kind->api_version()}};
    mark["metadata"]["resourceVersion"] =
        call_.exchange->world().record().issue(std::to_string(store().version()));
    if (ends_initial_events) mark["metadata"]["annotations"]["k8s.io/initial-events-end"] = "true";
    call_.exchange->send(
        watch_event("BOOKMARK", wants_table(call_) ? mark : presented(call_, mark)));
  }

  void end_at(Duration end) {
    auto& world = call_.exchange->world();
    const auto next_bookmark = std::min(world.now() + bookmark_interval, end - last_bookmark_lead);
    const bool marks = call_.flag("allowWatchBookmarks") && next_bookmark > world.now();
    world.scheduler().at(marks ? next_bookmark : end, [self = shared_from_this(), marks, end] {
      if (!self->is_open()) return;
      self->ended_ = !marks;
      if (!marks) return self->call_.exchange->finish();
      self->send_bookmark();
      self->end_at(end);
    });
  }

 private:
  Store& store() const { return call_.cluster.store(); }

  void send(std::string_view type, const Key& key, const Json& object) {
    call_.cluster.observe(*call_.exchange, key, object);
    auto shown = presented(call_, object);
    if (std::exchange(has_sent_, true) && wants_table(call_)) shown["columnDefinitions"] = nullptr;
    call_.exchange->send(watch_event(type, shown));
  }

  Call call_;
  Selector selector_;
  bool has_sent_ = false;
  bool ended_ = false;
};

}  // namespace

void watch_objects(const Call& call) {
  if (call.request().wants_websocket()) throw NotModelled("a watch over a WebSocket");
  auto& store = call.cluster.store();
  auto& exchange = *call.exchange;
  const auto watch = std::make_shared<Watch>(call);
  check_list_options(call, /*is_watch=*/true);
  const auto since = version_asked_for(call);
  const auto timeout = call.number("timeoutSeconds").value_or(0);
  const bool asks_for_all =
      call.parameter("sendInitialEvents").empty() ? since == 0 : call.flag("sendInitialEvents");
  exchange.set_error_frame(
      [](std::string_view message) { return watch_event("ERROR", failure(500, message)); });
  exchange.open({200, {{"Content-Type", "application/json"}}}, Framing::chunked);
  if (asks_for_all && since > store.version()) {
    exchange.send(watch_event("ERROR", ApiError::too_new(since, store.version()).body()));
    return exchange.finish();
  }
  if (asks_for_all) {
    watch->send_what_exists();
    if (call.flag("allowWatchBookmarks")) watch->send_bookmark(/*ends_initial_events=*/true);
  } else if (since != 0 && since < store.oldest_version()) {
    // The status line has said 200 already.
    const auto message =
        fmt::format("too old resource version: {} ({})", since, store.oldest_version());
    exchange.send(watch_event("ERROR", failure(410, message, "Expired")));
    return exchange.finish();
  } else if (since != 0) {
    for (const auto& change : store.history()) {
      if (change.version > since) watch->take(change);
    }
  }
  store.listen([watch, after = asks_for_all ? 0 : since](const Change& change) {
    if (watch->is_open() && change.version > after) watch->take(change);
    return watch->is_open();
  });
  watch->end_at(exchange.world().now() + (timeout > 0 ? as_seconds(timeout) : default_watch_life));
}

}  // namespace misfire::vm::kubernetes
