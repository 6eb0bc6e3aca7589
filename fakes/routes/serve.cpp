#include "fakes/routes/serve.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/relay.hpp"
#include "fakes/routes/answer.hpp"
#include "fakes/routes/guest_work.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::routes {
namespace {

// A key that lacks one of its parts is none, or all such requests would pass for repeats.
std::string key_of(const RouteSpec& route, const Data& values) {
  for (const auto& name : placeholders_in(route.idempotency_key)) {
    if (text_of(name, values).empty()) return {};
  }
  return fill_text(route.idempotency_key, values);
}

// Carries out a request that is no repeat.
class Handler {
 public:
  Handler(Service& service, const RouteSpec& route, Data values, const ExchangePtr& exchange)
      : service_(service), route_(route), values_(std::move(values)), exchange_(exchange) {}

  JobPtr start(const Spec& spec) {
    if (route_.runs.empty()) start_ = exchange_->start_command();
    const auto work = command();
    values_["boot"] = service_.boot();
    values_["exit"] = 0;
    values_["size"] = exchange_->request().body.size();
    for (const auto* address : route_.addresses)
      values_[address->variable] = service_.addresses().url_of(*address);
    if (route_.needs_resource()) find_resource();
    const auto age = service_.age(instance_);
    const auto& reply = choose_reply(std::max(age, Duration::zero()));
    const bool accepted = reply.status < 400;
    script_ = {
        .command = work, .takes = reply.takes, .side_effects = route_.side_effect && accepted};
    // Each reply is something else to read. A side effect is the same, whichever reply it had.
    if (route_.choice != Choice::by_age && !route_.side_effect)
      script_.command += fmt::format(" (reply {})", &reply - route_.replies.data() + 1);
    if (!route_.feed.empty()) read_feed(spec.feeds.at(route_.feed), reply, age);
    if (accepted && !route_.runs.empty()) return run_in_guest(reply);
    if (accepted) act();
    add_pieces(reply);
    if (route_.replies.size() > 1 && !reply.streamed) {
      exchange_->observe({Source::Kind::reply, script_.command}, body_of(reply, values_),
                         route_.choice != Choice::by_age || &reply == &route_.replies.back());
    }
    const bool recorded = script_.side_effects;
    auto process = start_for(exchange_, service_.script_guest(), {.script = std::move(script_)},
                             Loss::by_death, start_, recorded);
    // A resource exists from the start, so a client that has found it need not wait for more.
    return std::make_shared<Job>(
        Job{reply, std::move(values_), std::move(process), route_.action != Action::creates});
  }

 private:
  const Reply& first_that_fits(int turn) const {
    for (const auto& reply : route_.replies) {
      if ((reply.turn == 0 || reply.turn == turn) && passes(reply.when, values_)) return reply;
    }
    throw NotModelled(
        fmt::format(R"({} of {}; end its replies with one that has neither "when" nor "turn")",
                    turn > 0 ? fmt::format("turn {}", turn) : "this request", route_.operation));
  }

  const Reply& choose_reply(Duration age) {
    if (route_.choice == Choice::by_age) return route_.reply_at(age);
    if (route_.choice == Choice::by_request) return first_that_fits(0);
    const auto& request = exchange_->request();
    const auto asked = route_.command.empty() ? request.body : fill_text(route_.command, values_);
    const auto question = stable_hash(
        asked, stable_hash(request.path + (route_.command.empty() ? request.query_as_sent : "")));
    auto& turns = service_.turns(route_, instance_);
    const int turn = turns.turn_for(question);
    const auto& reply = first_that_fits(turn);
    turns.answered(question, turn, exchange_, asked.empty() || reply.status >= 400);
    return reply;
  }

  JobPtr run_in_guest(const Reply& reply) {
    auto launch = launch_of(route_, values_);
    if (launch.argv.empty())
      throw HttpError(400, fmt::format("the request gives no {}", route_.runs));
    act_on_resources();
    auto process =
        start_for(exchange_, service_.guest_of(instance_), std::move(launch), Loss::by_death);
    return std::make_shared<Job>(
        Job{.reply = reply, .values = std::move(values_), .process = process, .in_guest = true});
  }

  void act() {
    if (!route_.reads_file.empty())
      read_guest_file(route_, service_.guest_of(instance_), *exchange_, values_);
    if (!route_.writes_file.empty())
      write_guest_file(route_, service_.guest_of(instance_), *exchange_, values_);
    act_on_resources();
    if (script_.side_effects && route_.writes_file.empty()) store_body();
  }

  // A field that the request lacks stays as it is. Returns what was asked for.
  Data set_fields(Instance& instance) {
    auto changes = fill_json(route_.sets, values_);
    if (changes.is_object() && !route_.sets.is_object()) instance.current.merge_patch(changes);
    if (route_.sets.is_object()) {
      if (!instance.current.is_object()) instance.current = Data::object();
      for (const auto& [name, value] : changes.items()) {
        if (!value.is_null() || route_.sets[name].is_null()) instance.current[name] = value;
      }
    }
    describe(instance, values_);
    return changes;
  }

  // To repeat an update does no harm, but a claimed success means that it happened.
  void update() {
    if (!route_.sets.is_object() && !fill_json(route_.sets, values_).is_object()) {
      throw HttpError(400, fmt::format("{} is not a JSON object", plain_text(route_.sets)));
    }
    const auto changes = set_fields(*instance_);
    exchange_->world().record().took_input(
        {Input::Kind::request_body, script_.command, json_text(changes)});
  }

  std::string command() const {
    const auto declared = fill_text(route_.command, values_);
    return declared.empty() ? exchange_->request().method + ' ' + exchange_->request().path
                            : declared;
  }

  std::string named_id() const {
    auto id = fill_text(route_.id, values_);
    if (id.empty() && !route_.id.empty()) {
      throw HttpError(400, fmt::format("the request gives no {}", route_.id));
    }
    return id;
  }

  void describe(const Instance& instance, Data& values) const {
    values["id"] = instance.shown_id;
    if (route_.has_current) values["current"] = instance.current;
    values["created"] = instance.created;
  }

  void find_resource() {
    const auto id = named_id();
    instance_ = service_.find(route_.kind, id);
    if (instance_ == nullptr) throw HttpError(404, fmt::format("no such {}: {}", route_.kind, id));
    describe(*instance_, values_);
  }

  void act_on_resources() {
    if (route_.action == Action::deletes)
      service_.remove(*std::exchange(instance_, nullptr), Cause::client);
    if (route_.action == Action::updates) update();
    if (route_.action == Action::creates) {
      auto& made = service_.create(route_, named_id(), values_["body"]);
      describe(made, values_);
      set_fields(made);
      // A slowdown holds up the resource, and not the reply.
      if (const auto slowdown = std::exchange(start_.slowdown, std::nullopt))
        made.born += slowdown->by;
    }
    if (route_.action != Action::lists) return;
    auto items = Data::array();
    auto values = values_;
    for (const auto& instance : service_.instances()) {
      if (instance.kind != route_.kind) continue;
      describe(instance, values);
      items.push_back(fill_json(route_.item, values));
    }
    values_["items"] = std::move(items);
  }

  void store_body() {
    if (!carries_input(exchange_->request(), values_)) return;
    auto stored = stored_part(*exchange_, exchange_->request().body);
    values_["size"] = stored.size();
    exchange_->world().record().took_input(
        {Input::Kind::request_body, script_.command, std::move(stored)});
  }

  std::optional<std::size_t> cursor() const {
    const auto text = fill_text(route_.cursor, values_);
    if (text.empty()) return std::nullopt;
    const auto number = parse_integer(text);
    if (!number || *number < 0) throw HttpError(400, "the cursor is not a count of records");
    return static_cast<std::size_t>(*number);
  }

  void read_feed(const Feed& feed, const Reply& reply, Duration age) {
    const auto& records = feed.records;
    std::size_t there = 0;
    while (there < records.size() && feed.due(there) <= age) ++there;
    auto& drained = service_.drained(route_.feed, instance_);
    const auto first = std::max(drained, cursor().value_or(reply.replays ? 0 : there));
    const auto last = reply.streamed ? records.size() : there;
    auto items = Data::array();
    const bool no_data = exchange_->world().conditions().no_data;
    for (auto i = first; i < last && !no_data; ++i) {
      items.push_back(records[i]);
      if (!reply.streamed) continue;
      script_.output.push_back({Channel::out, frame_of(reply, records[i]),
                                std::max(feed.due(i) - age, Duration::zero())});
    }
    if (reply.streamed) script_.takes = std::max(feed.takes - age, Duration::zero());
    if (route_.drains && reply.status < 400) drained = std::max(drained, last);
    values_["items"] = std::move(items);
    values_["next"] = std::max(first, last);
    values_["done"] = last == records.size();
    observe_feed(feed, no_data ? 0 : last);
  }

  void observe_feed(const Feed& feed, std::size_t count) {
    const bool ended = count == feed.records.size();
    std::string text;
    for (std::size_t i = 0; i < count; ++i) text += record_text(feed.records[i]);
    exchange_->observe({Source::Kind::feed, route_.feed}, std::move(text), ended);
  }

  void add_pieces(const Reply& reply) {
    if (reply.pieces.empty()) return;
    CommandRule rule{.match = "", .takes = reply.takes};
    rule.out.reserve(reply.pieces.size());
    for (const auto& piece : reply.pieces) rule.out.push_back(fill_frame(reply, piece, values_));
    script_.output = Script::from(rule).output;
  }

  Service& service_;
  const RouteSpec& route_;
  Data values_;
  const ExchangePtr& exchange_;
  Instance* instance_ = nullptr;
  Script script_;
  CommandStart start_;
};

}  // namespace

bool carries_input(const Request& request, const Data& values) {
  return !request.body.empty() && !values["body"].is_structured();
}

bool passes(const Tests& tests, const Data& values) {
  return std::ranges::all_of(tests, [&](const auto& test) {
    return glob_matches(test.second, text_of(test.first, values));
  });
}

void serve(Service& service, const Spec& spec, const RouteSpec& route, Data values,
           const ExchangePtr& exchange) {
  if (const auto status = service.dead_status()) {
    throw HttpError(*status, std::string(reason_phrase(*status)));
  }
  const auto key = key_of(route, values);
  auto job = service.job_for(route, key);
  if (!job) {
    job = Handler(service, route, std::move(values), exchange).start(spec);
    // A refusal did nothing, so the same key may try again.
    service.add(route, job->reply.status < 400 ? key : "", job);
  }
  answer(exchange, job);
}

}  // namespace misfire::routes
