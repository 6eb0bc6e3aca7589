// The provider `http`: finds the declared route that a request is for.

#include <fmt/format.h>

#include <algorithm>

#include "fakes/kit/fake.hpp"
#include "fakes/kit/router.hpp"
#include "fakes/routes/answer.hpp"
#include "fakes/routes/guest_work.hpp"
#include "fakes/routes/read_routes.hpp"
#include "fakes/routes/real_ports.hpp"
#include "fakes/routes/routes_shape.hpp"
#include "fakes/routes/serve.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire::routes {
namespace {

constexpr Traits exit_traits = trait::exit_code | trait::exit_state;

Traits traits_of(const RouteSpec& route) {
  Traits traits = trait::rate_limited;
  const bool runs = !route.runs.empty();
  const bool starts_work = runs || route.side_effect || route.action == Action::creates;
  if (starts_work) traits |= trait::starts_command;
  if (route.side_effect || !route.writes_file.empty()) traits |= trait::input;
  if (!route.reads_file.empty()) traits |= trait::reads_data;
  if (route.action == Action::reads || route.action == Action::updates)
    traits |= trait::lookup | trait::handle;
  if (route.action == Action::deletes) traits |= trait::removes;
  if (!route.idempotency_key.empty()) traits |= trait::handle;
  if (route.replies[0].streamed) traits |= trait::output;
  if (std::ranges::any_of(route.replies, &Reply::has_exit)) {
    traits |= starts_work ? trait::exit_code : exit_traits;
    // Without an exit code, no client could tell that a program had failed.
    if (runs) traits |= trait::runs_programs;
  }
  return traits;
}

// The routes with their operations, which every run of a scenario shares.
struct Table {
  std::shared_ptr<const Spec> spec;
  std::shared_ptr<const GuestSpec> guests;
  std::vector<std::pair<const RouteSpec*, Operation>> rows;
};

struct Match {
  const RouteSpec* route;
  const Operation* operation;
  Captures captures;
  bool has_empty_rest;
};

std::optional<Match> match(const RouteSpec& route, const Operation& operation,
                           const Request& request) {
  auto captures = allows_method(route.methods, request.method)
                      ? match_path(route.path, request.segments)
                      : std::nullopt;
  if (!captures) return std::nullopt;
  bool has_empty_rest = false;
  for (const auto& [name, value] : captures->values) {
    if (!value.empty()) continue;
    if (!route.path.ends_with(concat({"{", name, "...}"})) &&
        !route.path.ends_with(concat({"{", name, "...}/"}))) {
      return std::nullopt;
    }
    has_empty_rest = true;
  }
  return Match{&route, &operation, std::move(*captures), has_empty_rest};
}

// Whether `wide` takes every path that `narrow` does.
bool covers(const RouteSpec& wide, const RouteSpec& narrow) {
  const auto segments = split(narrow.path, '/');
  return match_path(wide.path, std::vector<std::string>(segments.begin(), segments.end()))
      .has_value();
}

bool has_text_beside_a_placeholder(const RouteSpec& route) {
  return std::ranges::any_of(split(route.path, '/'), [](std::string_view segment) {
    const auto close = segment.find('}');
    return close != std::string_view::npos && (segment[0] != '{' || close + 1 < segment.size());
  });
}

// The first match wins, but for these two cases.
bool outranks(const Match& later, const Match& earlier) {
  if (later.has_empty_rest != earlier.has_empty_rest) return earlier.has_empty_rest;
  return has_text_beside_a_placeholder(*later.route) && covers(*earlier.route, *later.route) &&
         !covers(*later.route, *earlier.route);
}

Data values_in(const Request& request, const Captures& captures) {
  auto values = Data::object();
  for (const auto& [name, value] : captures.values) values[std::string(name)] = value;
  for (const auto& [name, value] : request.query) values["query"].emplace(name, value);
  for (const auto& [name, value] : request.headers) values["header"].emplace(name, value);
  if (const auto over = over_json_limits(request.body))
    throw NotModelled("a request that is " + *over);
  auto body = Data::parse(request.body, nullptr, false);
  values["body"] = body.is_discarded() ? Data() : std::move(body);
  return values;
}

class Api final : public Provider, public PortOpener {
 public:
  Api(WorldView& world, const Table& table)
      : table_(table), service_(world, *table.guests), real_ports_(world, table.guests) {}

  Route route(const Request& request) override {
    Data values;
    std::optional<Match> best;
    for (const auto& [wanted, operation] : table_.rows) {
      auto found = match(*wanted, operation, request);
      if (!found || (best && !outranks(*found, *best))) continue;
      auto given = values_in(request, found->captures);
      if (!passes(wanted->when, given)) continue;
      best = std::move(found);
      values = std::move(given);
    }
    if (!best && real_ports_.lead_to_a_guest(request)) return real_ports_.route(request);
    if (!best) {
      throw NotModelled(
          fmt::format("{} {}; declare it in world.routes", request.method, request.path));
    }
    const auto* wanted = best->route;
    Route route{best->operation,
                wanted->runs.empty() ? fill_text(wanted->command, values)
                                     : launch_of(*wanted, values).text(),
                request.path};
    route.lacks = lacks(*wanted, request, values);
    route.serve = [this, wanted, given = std::move(values)](const ExchangePtr& to) {
      serve(service_, *table_.spec, *wanted, given, to);
    };
    return route;
  }

  void use(HostPorts& ports) override { service_.addresses().use(ports); }

  Response error(int status, std::string_view message) const override {
    return error_response(status, message);
  }

  Duration stop(const Restart& /*restart*/) override { return {}; }
  void start(const Restart& /*restart*/) override { service_.reboot(); }
  bool kill(const Kill& kill) override { return service_.kill(kill.then); }
  void forget() override { service_.forget(); }

 private:
  Traits lacks(const RouteSpec& route, const Request& request, const Data& values) {
    Traits lacking =
        carries_input(request, values) || !route.writes_file.empty() ? 0 : trait::input;
    if (route.choice != Choice::by_age) return lacking;
    const auto* instance =
        route.needs_resource() ? service_.find(route.kind, fill_text(route.id, values)) : nullptr;
    const auto age = std::max(service_.age(instance), Duration::zero());
    if (!route.reply_at(age).has_exit) lacking |= exit_traits;
    return lacking;
  }

  const Table& table_;
  Service service_;
  RealPorts real_ports_;
};

ProviderSpec set_up(const WorldSettings& settings) {
  const auto table = std::make_shared<Table>();
  table->spec = read_routes(settings.document, settings.world);
  table->guests = settings.guest;
  table->rows.reserve(table->spec->routes.size());
  ProviderSpec provider{
      .name = provider_name,
      .operations = {},
      .make = [table](WorldView& run) { return std::make_unique<Api>(run, *table); },
      .variables = {"MISFIRE_HTTP_URL"}};
  for (const auto& route : table->spec->routes) {
    table->rows.emplace_back(&route, Operation{route.operation, route.about, traits_of(route)});
    provider.operations.push_back(&table->rows.back().second);
  }
  std::ranges::copy(RealPorts::operations(), back_inserter(provider.operations));
  return provider;
}

}  // namespace

Fake fake() {
  return {{routes_shape().as("routes", "your own API, at MISFIRE_HTTP_URL; the first match wins"),
           feeds_shape().as("feeds", "records that appear over time, for routes to read")},
          set_up};
}

}  // namespace misfire::routes
