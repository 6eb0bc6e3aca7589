#include "fakes/declared/serve.hpp"

#include <fmt/format.h>

#include "fakes/guest/relay.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/world/world.hpp"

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
  if (const auto* fault = exchange.struck_by("late_exit")) {
    exchange.conveyed(*fault);
    const auto code = optional_setting<std::int64_t>(*fault, "code");
    values["exit"] = code ? Data(*code) : Data();
  }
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
               if (!done || done->lost) return exchange->drop(Close::fin);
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
    values_["boot"] = service_.boot();
    values_["exit"] = 0;
    values_["size"] = exchange_->request().body.size();
    if (route_.action == Action::reads || route_.action == Action::deletes) find_resource();
    const auto age = service_.age(instance_);
    const auto& reply = route_.reply_at(std::max(age, Duration::zero()));
    const bool accepted = reply.status < 400;
    script_ = {
        .command = command(), .takes = reply.takes, .side_effects = route_.side_effect && accepted};
    if (!route_.feed.empty()) read_feed(spec.feeds.at(route_.feed), reply, age);
    if (accepted) act_on_resources();
    if (script_.side_effects) store_body();
    add_pieces(reply);
    if (route_.replies.size() > 1) {
      exchange_->observe("reply to " + script_.command, body_of(reply, values_),
                         &reply == &route_.replies.back());
    }
    note_retry_after(reply);
    auto process = start_work();
    // A resource exists from the start, so a client that has found it need not wait for more.
    return std::make_shared<Job>(
        Job{reply, std::move(values_), std::move(process), route_.action != Action::creates});
  }

 private:
  std::string command() const { return exchange_->call().work(); }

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
      if (const auto* fault = exchange_->struck_by("overrun")) {
        exchange_->conveyed(*fault, /*spoils=*/false);
        made.born += setting<Duration>(*fault, "by");
      }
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
    if ((exchange_->call().traits & trait::input) == 0) return;
    auto stored = stored_part(*exchange_, exchange_->request().body);
    values_["size"] = stored.size();
    exchange_->world().ledger().writes["the body of " + script_.command] = std::move(stored);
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
    for (auto i = first; i < last; ++i) {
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
    observe_feed(feed, last);
  }

  void observe_feed(const Feed& feed, std::size_t count) {
    const auto source = "feed " + route_.feed;
    const bool ended = count == feed.records.size();
    std::string text;
    for (std::size_t i = 0; i < count; ++i) text += record_text(feed.records[i]);
    exchange_->observe(source, std::move(text), ended);
    // A client that reads on to the end owes every record, wherever its reads fell. A last reading
    // with nothing in it leaves the comparison no allowance to make for timing.
    const bool piecemeal = route_.drains || !route_.cursor.empty() || route_.replies[0].streamed;
    if (ended && piecemeal) exchange_->observe(source, "", true);
  }

  void add_pieces(const Reply& reply) {
    if (reply.pieces.empty()) return;
    CommandRule rule{.match = "", .takes = reply.takes};
    rule.out.reserve(reply.pieces.size());
    for (const auto& piece : reply.pieces) rule.out.push_back(fill_record(piece, values_));
    script_.output = Script::from(rule).output;
  }

  void note_retry_after(const Reply& reply) {
    for (const auto& [name, value] : reply.headers) {
      const auto seconds = lowercase(name) == "retry-after" ? parse_integer(value) : std::nullopt;
      if (seconds && *seconds >= 0 && *seconds <= INT32_MAX && reply.status >= 400) {
        exchange_->call().retry_after = std::chrono::seconds(*seconds);
      }
    }
  }

  ProcessPtr start_work() {
    if (const auto* fault = exchange_->struck_by("exit_minus_one")) {
      script_.kill_after(kept_bytes(*fault, script_));
      exchange_->conveyed(*fault);
    }
    const auto recorder = script_.side_effects ? provider_name : std::string_view();
    // There `overrun` has held up the resource, and does not hold up the reply.
    if (route_.action == Action::creates) {
      return Process::start(exchange_->world(), recorder, std::move(script_));
    }
    return start_for(exchange_, recorder, std::move(script_));
  }

  Service& service_;
  const RouteSpec& route_;
  Data values_;
  const ExchangePtr& exchange_;
  Instance* instance_ = nullptr;
  Script script_;
};

}  // namespace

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
