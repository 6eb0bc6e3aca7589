// Watching a folder: as a stream of events, or as a watcher that the client polls.
#include <fmt/format.h>

#include "fakes/e2b/file_service.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/walk.hpp"

namespace misfire::vm::e2b {

class Watch final : public guest::FileListener, public std::enable_shared_from_this<Watch> {
 public:
  // `deliver` gets each event, once the guest has done all that it can at that moment.
  Watch(const Context& context, std::string folder, std::function<void(const Json&)> deliver)
      : service_(context.service),
        machine_(context.machine),
        exchange_(context.exchange),
        folder_(std::move(folder)),
        recursive_(field<bool>(context.message, "recursive")),
        with_entries_(field<bool>(context.message, "includeEntry")),
        deliver_(std::move(deliver)) {}

  void hear(guest::FileEvent event, const std::string& path) override {
    const auto prefix = folder_ == "/" ? folder_ : folder_ + '/';
    if (path != folder_ && !path.starts_with(prefix)) return;
    if (!recursive_ && path.find('/', prefix.size()) != std::string::npos) return;
    const Heard heard{event, path == folder_ ? "." : path.substr(prefix.size())};
    if (unread_.empty()) {
      exchange_->world().scheduler().soon([self = shared_from_this()] { self->read(); });
    }
    // inotify joins equal events that are still unread.
    if (unread_.empty() || unread_.back() != heard) unread_.push_back(heard);
  }

 private:
  using Heard = std::pair<guest::FileEvent, std::string>;

  static std::string type_of(guest::FileEvent event) {
    using enum guest::FileEvent;
    return event == created   ? "CREATE"
           : event == written ? "WRITE"
           : event == removed ? "REMOVE"
           : event == renamed ? "RENAME"
                              : "CHMOD";
  }

  void read() {
    for (const auto& [event, name] : std::exchange(unread_, {})) {
      Json json{{"name", name}, {"type", "EVENT_TYPE_" + type_of(event)}};
      const auto path = absolute_path(folder_ + '/' + name);
      const bool left = event == guest::FileEvent::removed || event == guest::FileEvent::renamed;
      if (with_entries_ && !left && machine_.guest.files().probe(path, guest::Follow::no))
        json["entry"] = entry_json(service_, machine_, *exchange_, path);
      deliver_(json);
    }
  }

  Service& service_;
  Machine& machine_;
  ExchangePtr exchange_;  // The request that began the watch.
  std::string folder_;
  bool recursive_;
  bool with_entries_;
  std::function<void(const Json&)> deliver_;
  std::vector<Heard> unread_;
};

namespace {

// The watch lasts as long as someone holds the result.
std::shared_ptr<Watch> begin_watch(const Context& context,
                                   std::function<void(const Json&)> deliver) {
  const auto path = resolve(context.request, field<std::string>(context.message, "path"));
  const auto files = context.machine.guest.files();
  const auto status = files.status(path);
  if (!status) throw HttpError(404, fmt::format("path {} not found", path));
  if (status->type != guest::FileType::folder)
    throw HttpError(400, fmt::format("path {} not a directory", path));
  // A file that the scenario adds to grows only when it is looked at, so no event could be timed.
  guest::walk_below(files, guest::start_of_walk(path), [&](const guest::Visited& entry) {
    if (!entry.status.is_final)
      throw NotModelled(fmt::format("watching {} while the scenario adds to it", entry.path));
    return field<bool>(context.message, "recursive");
  });
  auto watch = std::make_shared<Watch>(context, *files.real_path(path), std::move(deliver));
  context.machine.guest.kernel().tree().listen(watch);
  return watch;
}

// No event is sent twice, so each is something of its own that the client can miss.
void observe_event(Exchange& exchange, const Json& event) {
  const auto name = event.value("name", "");
  exchange.observe({Source::Kind::reply, "a watch on " + name}, event.value("type", ""), true);
}

// Holds the watch while the client listens.
void keep_watching(const ExchangePtr& exchange, const std::shared_ptr<Watch>& watch,
                   Duration interval, const std::shared_ptr<Duration>& last_sent) {
  exchange->world().scheduler().at(*last_sent + interval, [=] {
    if (!exchange->connected()) return;
    if (const auto now = exchange->world().now(); now >= *last_sent + interval) {
      exchange->send(stream_message({{"keepalive", Json::object()}}));
      *last_sent = now;
    }
    keep_watching(exchange, watch, interval, last_sent);
  });
}

auto polled_watch(const Context& context) {
  const auto id = field<std::string>(context.message, "watcherId");
  const auto found = context.service.watchers.find({context.machine.guest.id(), id});
  if (found == context.service.watchers.end())
    throw HttpError(404, fmt::format("watcher with id {} not found", id));
  return found;
}

}  // namespace

void stream_changes(const Context& context) {
  const auto& exchange = context.exchange;
  const Timing timing(context.request);
  const auto last_sent = std::make_shared<Duration>(exchange->world().now());
  const auto watch = begin_watch(context, [exchange, last_sent](const Json& event) {
    if (!exchange->connected()) return;
    observe_event(*exchange, event);
    exchange->send(stream_message({{"filesystem", event}}));
    *last_sent = exchange->world().now();
  });
  open_stream(*exchange);
  context.machine.carry(exchange);
  exchange->send(stream_message({{"start", Json::object()}}));
  keep_watching(exchange, watch, timing.keepalive, last_sent);
  end_at_deadline(exchange, timing);
}

void create_watcher(const Context& context) {
  auto& world = context.exchange->world();
  const auto events = std::make_shared<std::vector<Json>>();
  auto watch = begin_watch(context, [events](const Json& event) { events->push_back(event); });
  Random random(world.seed(), fmt::format("watcher {}", ++context.service.watchers_made));
  const auto id = world.record().issue('w' + random.text(20));
  context.service.watchers[{context.machine.guest.id(), id}] = {std::move(watch), events};
  context.reply({{"watcherId", id}});
}

void take_changes(const Context& context) {
  auto reply = Json::object();
  for (auto& event : std::exchange(*polled_watch(context)->second.events, {})) {
    observe_event(*context.exchange, event);
    reply["events"].push_back(std::move(event));
  }
  context.reply(reply);
}

void remove_watcher(const Context& context) {
  context.service.watchers.erase(polled_watch(context));
  context.reply();
}

}  // namespace misfire::vm::e2b
