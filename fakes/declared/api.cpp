// The provider `http`: finds the declared route that a request is for.

#include <fmt/format.h>

#include <algorithm>

#include "fakes/declared/read_routes.hpp"
#include "fakes/declared/routes_shape.hpp"
#include "fakes/declared/serve.hpp"
#include "fakes/kit/fake.hpp"
#include "fakes/kit/router.hpp"
#include "harness/base/json_limits.hpp"

namespace misfire::declared {
namespace {

constexpr Traits exit_traits = trait::exit_code | trait::exit_state;

Traits traits_of(const RouteSpec& route) {
  Traits traits = trait::rate_limited;
  const bool starts_work = route.side_effect || route.action == Action::creates;
  if (starts_work) traits |= trait::starts_command;
  if (route.side_effect) traits |= trait::input;
  if (route.action == Action::reads) traits |= trait::lookup | trait::handle;
  if (!route.idempotency_key.empty()) traits |= trait::handle;
  if (route.replies[0].streamed) traits |= trait::output;
  if (std::ranges::any_of(route.replies, &Reply::has_exit)) {
    traits |= starts_work ? trait::exit_code : exit_traits;
  }
  return traits;
}

// The routes with their operations, which every run of a scenario shares.
struct Table {
  std::shared_ptr<const Spec> spec;
  std::vector<std::pair<const RouteSpec*, Operation>> rows;
};

// The values of the path's placeholders, if it matches.
std::optional<Data> match(const RouteSpec& route, const Request& request) {
  const auto captures = allows_method(route.methods, request.method)
                            ? match_path(route.path, request.segments)
                            : std::nullopt;
  if (!captures) return std::nullopt;
  auto values = Data::object();
  for (const auto& [name, value] : captures->values) {
    if (value.empty()) return std::nullopt;
    values[std::string(name)] = value;
  }
  return values;
}

void add_request(const Request& request, Data& values) {
  for (const auto& [name, value] : request.query) values["query"].emplace(name, value);
  for (const auto& [name, value] : request.headers) values["header"].emplace(name, value);
  if (const auto over = over_json_limits(request.body))
    throw NotModelled("a request that is " + *over);
  auto body = Data::parse(request.body, nullptr, false);
  values["body"] = body.is_discarded() ? Data() : std::move(body);
}

class Api final : public Provider {
 public:
  Api(WorldView& world, const Table& table) : table_(table), service_(world) {}

  Route route(const Request& request) override {
    for (const auto& [wanted, operation] : table_.rows) {
      auto values = match(*wanted, request);
      if (!values) continue;
      add_request(request, *values);
      Route route{&operation, fill_text(wanted->command, *values), request.path};
      route.lacks = lacks(*wanted, request, *values);
      route.serve = [this, spec = wanted, given = std::move(*values)](const ExchangePtr& to) {
        serve(service_, *table_.spec, *spec, given, to);
      };
      return route;
    }
    throw NotModelled(
        fmt::format("{} {}; declare it in world.routes", request.method, request.path));
  }

  Response error(int status, std::string_view message) const override {
    return error_response(status, message);
  }

  Duration stop(const Restart& /*restart*/) override { return {}; }
  void start(const Restart& /*restart*/) override { service_.reboot(); }
  bool kill(const Kill& kill) override { return service_.kill(kill.then); }
  void forget() override { service_.forget(); }

 private:
  Traits lacks(const RouteSpec& route, const Request& request, const Data& values) {
    Traits lacking = carries_input(request, values) ? 0 : trait::input;
    const auto* instance = route.action == Action::reads || route.action == Action::deletes
                               ? service_.find(route.kind, fill_text(route.id, values))
                               : nullptr;
    const auto age = std::max(service_.age(instance), Duration::zero());
    if (!route.reply_at(age).has_exit) lacking |= exit_traits;
    return lacking;
  }

  const Table& table_;
  Service service_;
};

ProviderSpec set_up(const WorldSettings& settings) {
  const auto table = std::make_shared<Table>();
  table->spec = read_routes(settings.document, settings.world);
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
  return provider;
}

}  // namespace

Fake fake() {
  return {{routes_shape().as("routes", "your own API, at MISFIRE_HTTP_URL; the first match wins"),
           feeds_shape().as("feeds", "records that appear over time, for routes to read")},
          set_up};
}

}  // namespace misfire::declared
