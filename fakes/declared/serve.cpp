#include "fakes/declared/serve.hpp"

#include <fmt/format.h>

#include "fakes/guest/relay.hpp"
#include "harness/base/strings.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::declared {
namespace {

Response head_of(const Job& job) {
  Response head{job.reply.status};
  head.headers.reserve(job.reply.headers.size());
  for (const auto& [name, value] : job.reply.headers) {
    head.headers.emplace_back(name, fill_header(value, job.values));
  }
  return head;
}

std::string body_of(const Reply& reply, const Data& values) {
  return reply.json ? json_text(fill_json(*reply.json, values)) : fill_text(reply.text, values);
}

Data values_at_end(Exchange& exchange, const Job& job) {
  auto values = job.values;
  if (job.awaited) job.process->report_exit();
  if (job.process->ended_by()) values["exit"] = -1;
  if (!job.reply.has_exit) return values;
  const auto code = exchange.report({values["exit"].get<std::int64_t>()}).code;
  values["exit"] = code ? Data(*code) : Data();
  return values;
}

void answer_whole(const ExchangePtr& exchange, const JobPtr& job) {
  const auto answer = [exchange, weak = std::weak_ptr(job)] {
    const auto done = weak.lock();
    if (!done || !exchange->connected()) return;
    if (done->lost) return exchange->reply(error_response(502, reason_phrase(502)));
    auto response = head_of(*done);
    response.body = body_of(done->reply, values_at_end(*exchange, *done));
    exchange->reply(std::move(response));
  };
  if (!job->process->running()) return answer();
  job->process->watch({.on_exit = answer});
}

void answer_streamed(const ExchangePtr& exchange, const JobPtr& job) {
  if (job->reply.error_record) {
    exchange->set_error_frame([&reply = job->reply, known = job->values](std::string_view message) {
      auto values = known;
      values["message"] = message;
      return fill_record(*reply.error_record, values);
    });
  }
  exchange->open(head_of(*job), Framing::chunked);
  for (const auto& piece : job->process->output()) exchange->send(piece.bytes);
  relay(exchange, job->process,
        {.output = [exchange](Channel,
                              std::string_view bytes) { exchange->send(std::string(bytes)); },
         .exit =
             [exchange, weak = std::weak_ptr(job)](int) {
               const auto done = weak.lock();
               if (!done || done->lost) return exchange->drop(Cause::fault);
               const auto& record = done->reply.final_record;
               const auto values = values_at_end(*exchange, *done);
               exchange->finish(record ? fill_record(*record, values) : "");
             },
         .splits_characters = false});
}

// Carries out a request that is no repeat.
class Handler {
 public:
  Handler(Service& service, const RouteSpec& route, Data values, const ExchangePtr& exchange)
      : service_(service), route_(route), values_(std::move(values)), exchange_(exchange) {}

  JobPtr start(const Spec& spec) {
    const auto work = command();
    values_["boot"] = service_.boot();
    values_["exit"] = 0;
    values_["size"] = exchange_->request().body.size();
    if (route_.action == Action::reads || route_.action == Action::deletes) find_resource();
    const auto age = service_.age(instance_);
    const auto& reply = route_.reply_at(std::max(age, Duration::zero()));
    const bool accepted = reply.status < 400;
    script_ = {
        .command = work, .takes = reply.takes, .side_effects = route_.side_effect && accepted};
    if (!route_.feed.empty()) read_feed(spec.feeds.at(route_.feed), reply, age);
    if (accepted) act_on_resources();
    if (script_.side_effects) store_body();
    add_pieces(reply);
    if (route_.replies.size() > 1) {
      exchange_->observe({Source::Kind::reply, script_.command}, body_of(reply, values_),
                         &reply == &route_.replies.back());
    }
    const bool recorded = script_.side_effects;
    auto process = start_for(exchange_, service_.guest(), {.script = std::move(script_)},
                             Loss::by_death, start_, recorded);
    // A resource exists from the start, so a client that has found it need not wait for more.
    return std::make_shared<Job>(
        Job{reply, std::move(values_), std::move(process), route_.action != Action::creates});
  }

 private:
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

  static void describe(const Instance& instance, Data& values) {
    values["id"] = instance.id;
    values["created"] = instance.created;
  }

  void find_resource() {
    const auto id = named_id();
    instance_ = service_.find(route_.kind, id);
    if (instance_ == nullptr) throw HttpError(404, fmt::format("no such {}: {}", route_.kind, id));
    describe(*instance_, values_);
  }

  void act_on_resources() {
    if (route_.action == Action::deletes) service_.remove(*std::exchange(instance_, nullptr));
    if (route_.action == Action::creates) {
      auto& made = service_.create(route_.kind, named_id(), values_["body"]);
      describe(made, values_);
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
      script_.output.push_back(
          {Channel::out, record_text(records[i]), std::max(feed.due(i) - age, Duration::zero())});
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
    const bool in_parts = route_.drains || !route_.cursor.empty() || route_.replies[0].streamed;
    exchange_->observe({Source::Kind::feed, route_.feed}, std::move(text), ended, in_parts);
  }

  void add_pieces(const Reply& reply) {
    if (reply.pieces.empty()) return;
    CommandRule rule{.match = "", .takes = reply.takes};
    rule.out.reserve(reply.pieces.size());
    for (const auto& piece : reply.pieces) rule.out.push_back(fill_record(piece, values_));
    script_.output = Script::from(rule).output;
  }

  Service& service_;
  const RouteSpec& route_;
  Data values_;
  const ExchangePtr& exchange_;
  Instance* instance_ = nullptr;
  Script script_;
  CommandStart start_ = exchange_->start_command();
};

}  // namespace

bool carries_input(const Request& request, const Data& values) {
  return !request.body.empty() && !values["body"].is_structured();
}

Response error_response(int status, std::string_view message) {
  return {status, {{"Content-Type", "application/json"}}, json_text({{"error", message}})};
}

void serve(Service& service, const Spec& spec, const RouteSpec& route, Data values,
           const ExchangePtr& exchange) {
  if (const auto status = service.dead_status()) {
    throw HttpError(*status, std::string(reason_phrase(*status)));
  }
  const auto key = exchange->request().header(route.idempotency_key);
  auto job = service.job_for(route, key);
  if (!job) {
    job = Handler(service, route, std::move(values), exchange).start(spec);
    // A refusal did nothing, so the same key may try again.
    service.add(route, job->reply.status < 400 ? key : "", job);
  }
  if (job->reply.streamed) return answer_streamed(exchange, job);
  answer_whole(exchange, job);
}

}  // namespace misfire::declared
