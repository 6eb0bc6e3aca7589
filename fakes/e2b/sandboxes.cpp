// E2B's control plane.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/e2b/service.hpp"
#include "fakes/kit/json_body.hpp"
#include "fakes/kit/router.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::vm::e2b {
namespace {

using namespace std::chrono_literals;
using Labels = std::map<std::string, std::string>;

// The SDK picks its features by this.
constexpr std::string_view envd_version = "0.6.13";

struct ControlCall {
  Service& service;
  Exchange& exchange;
  const std::string& id;
  Fleet& fleet = service.fleet;

  bool is_v2() const { return exchange.request().segments[0] == "v2"; }
  Json body() const { return parse_object(exchange.request().body, "Error when parsing request"); }

  Machine& sandbox() const {
    auto& machine = fleet.machine(id);
    if (machine.state == Machine::State::removed) {
      throw HttpError(
          404, fmt::format("sandbox \"{}\" doesn't exist or you don't have access to it", id));
    }
    return machine;
  }
};

// Without a `fallback` the request must give it.
Duration read_life(const Json& body, std::optional<int> fallback = {}) {
  if (!fallback && !body.contains("timeout"))
    throw HttpError(400, "property \"timeout\" is missing");
  const auto seconds = field<double>(body, "timeout", fallback.value_or(0));
  if (seconds < 0 || seconds > 24h / 1s) throw HttpError(400, "timeout must be from 0 to 24 hours");
  return std::chrono::seconds(static_cast<int>(seconds));
}

Json describe(WorldView& world, const Machine& machine) {
  const auto& lease = machine.lease;
  // A sandbox that was there from the start has no expiry until a client sets one.
  const auto ends = lease.expiry == Scheduler::Ticket() ? longest_duration : lease.expiry.first;
  return {{"sandboxID", machine.name},
          {"templateID", lease.image},
          {"clientID", "misfire"},
          {"envdVersion", envd_version},
          {"envdAccessToken", "misfire"},
          {"metadata", lease.labels},
          {"state", "running"},
          {"cpuCount", 2},
          {"memoryMB", 512},
          {"diskSizeMB", 10240},
          {"startedAt", world.record().issue(rfc3339(machine.booted))},
          {"endAt", world.record().issue(rfc3339(ends))}};
}

void reply_with(const ControlCall& context, int status, const Machine& machine) {
  context.exchange.reply(json_response(status, describe(context.exchange.world(), machine)));
}

Response create_from(const ControlCall& context, const Json& body) {
  for (const char* option : {"autoPause", "mcp", "volumeMounts"}) {
    const auto value = field<Json>(body, option);
    if (!value.empty() && value != false)
      throw NotModelled(fmt::format("the E2B option {}", option));
  }
  const auto image = field<std::string>(body, "templateID");
  if (image.empty()) throw HttpError(400, "property \"templateID\" is missing");
  const auto life = read_life(body, context.is_v2() ? 300 : 15);
  auto& machine = context.fleet.create(image, field<Labels>(body, "metadata"));
  machine.lease.environment = field<guest::Environment>(body, "envVars");
  context.fleet.expire_after(machine, life);
  return json_response(201, describe(context.exchange.world(), machine));
}

// A request that repeats a key gets the first one's reply, even if that was an error.
void create(const ControlCall& context) {
  const auto body = context.body();
  const std::string key(context.exchange.request().header("idempotency-key"));
  if (key.empty() || !context.is_v2()) return context.exchange.reply(create_from(context, body));
  if (key.size() > 255 ||
      key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    throw HttpError(400, "Idempotency-Key must be 1 to 255 lowercase letters, digits or hyphens");
  auto& creations = context.service.creations;
  if (!creations.contains(key)) {
    try {
      creations.emplace(key, Service::Creation{body, create_from(context, body)});
    } catch (const HttpError& error) {
      const Json refusal{{"code", error.status()}, {"message", error.what()}};
      creations.emplace(key, Service::Creation{body, json_response(error.status(), refusal)});
    }
  }
  const auto& first = creations.at(key);
  if (first.request == body) return context.exchange.reply(first.reply);
  context.exchange.reply(
      json_response(409, {{"code", 409},
                          {"error_code", "idempotency_request_mismatch"},
                          {"message", "the Idempotency-Key was used with other parameters"}}));
}

void get(const ControlCall& context) {
  reply_with(context, 200, context.sandbox());
}

// Connecting can lengthen a sandbox's life, but never shortens it.
void connect_sandbox(const ControlCall& context) {
  auto& machine = context.sandbox();
  const auto life = read_life(context.body(), context.is_v2() ? std::optional(300) : std::nullopt);
  const auto expiry = machine.lease.expiry;
  if (expiry != Scheduler::Ticket() && expiry.first < context.exchange.world().now() + life) {
    context.fleet.expire_after(machine, life);
  }
  reply_with(context, 200, machine);
}

void set_timeout(const ControlCall& context) {
  context.fleet.expire_after(context.sandbox(), read_life(context.body()));
  context.exchange.reply({204});
}

void remove(const ControlCall& context) {
  context.fleet.remove(context.sandbox());
  context.exchange.reply({204});
}

// The filter is a query inside the query, and its keys and values are escaped once more.
Labels read_filter(std::string_view filter) {
  Labels wanted;
  if (!filter.empty() && !contains(filter, "="))
    throw HttpError(400, "invalid key value pair in query");
  for (const auto& [key, value] : parse_query(filter))
    wanted[percent_decoded(key)] = percent_decoded(value);
  return wanted;
}

void list_sandboxes(const ControlCall& context) {
  const auto& request = context.exchange.request();
  for (const auto& [name, value] : request.query) {
    if (name != "metadata" && name != "state" && name != "limit")
      throw NotModelled("listing E2B sandboxes by " + printable(name, 40));
  }
  const auto wanted = read_filter(request.parameter("metadata"));
  auto listed = Json::array();
  for (const auto* machine : context.fleet.created()) {
    if (request.parameter("state") != "paused" &&
        std::ranges::includes(machine->lease.labels, wanted)) {
      listed.push_back(describe(context.exchange.world(), *machine));
    }
  }
  if (std::ssize(listed) > parse_integer(request.parameter("limit")).value_or(100)) {
    throw NotModelled("a list of E2B sandboxes that needs a second page");
  }
  context.exchange.reply(json_response(200, listed));
}

struct Endpoint {
  std::string_view methods;
  std::string_view path;
  const Operation& operation;
  void (*serve)(const ControlCall&);
};

constexpr Endpoint endpoints[] = {
    {"POST", "v2/sandboxes", operation::create, create},
    {"GET", "v2/sandboxes", operation::list, list_sandboxes},
    {"POST", "v2/sandboxes/{id}/connect", operation::get, connect_sandbox},
    {"POST", "sandboxes", operation::create, create},
    {"GET", "sandboxes", operation::list, list_sandboxes},
    {"POST", "sandboxes/{id}/connect", operation::get, connect_sandbox},
    {"GET", "sandboxes/{id}", operation::get, get},
    {"POST", "sandboxes/{id}/timeout", operation::set_timeout, set_timeout},
    {"DELETE", "sandboxes/{id}", operation::remove, remove},
};

}  // namespace

std::optional<Route> route_sandboxes(Service& service, const Request& request) {
  const auto found = find_route(endpoints, request.method, request.segments);
  if (!found) return std::nullopt;
  auto route = service.fleet.route(found->row.operation, found->captures["id"]);
  route.serve = [&service, serve = found->row.serve,
                 id = route.target](const ExchangePtr& exchange) {
    serve({service, *exchange, id});
  };
  return route;
}

}  // namespace misfire::vm::e2b
