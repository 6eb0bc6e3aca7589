// The provider `http`: finds the declared route that a request is for.
#include "fakes/declared/api.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/declared/serve.hpp"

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
std::optional<Data> match(const std::vector<Segment>& pattern, std::span<const std::string> path) {
  auto values = Data::object();
  for (const auto& [kind, text] : pattern) {
    if (path.empty()) return std::nullopt;
    if (kind == Segment::Kind::rest) {
      values[text] = fmt::format("{}", fmt::join(path, "/"));
      return values;
    }
    if (kind == Segment::Kind::literal ? text != path[0] : path[0].empty()) return std::nullopt;
    if (kind == Segment::Kind::placeholder) values[text] = path[0];
    path = path.subspan(1);
  }
  if (!path.empty()) return std::nullopt;
  return values;
}

// Null if it is not JSON. Copying and printing a value recurse, so what lies deep is left out.
Data parse_body(const std::string& body) {
  constexpr int deepest = 100;
  if (!Data::accept(body)) return nullptr;
  return Data::parse(body, [](int depth, Data::parse_event_t, Data&) { return depth <= deepest; });
}

void add_request(const Request& request, Data& values) {
  for (const auto& [name, value] : request.query) values["query"].emplace(name, value);
  for (const auto& [name, value] : request.headers) values["header"].emplace(name, value);
  values["body"] = parse_body(request.body);
}

class Api final : public Provider {
 public:
  Api(World& world, const Table& table) : table_(table), service_(world) {}

  Route route(const Request& request) override {
    for (const auto& [wanted, operation] : table_.rows) {
      if (wanted->method != request.method) continue;
      auto values = match(wanted->path, request.segments);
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
    // No server would take half of a JSON body for the whole.
    Traits lacking = request.body.empty() || values["body"].is_structured() ? trait::input : 0;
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

}  // namespace

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& world) {
  const auto table = std::make_shared<Table>();
  table->spec = world->own_api ? world->own_api : std::make_shared<const Spec>();
  table->rows.reserve(table->spec->routes.size());
  ProviderSpec provider{.name = provider_name,
                        .operations = {},
                        .make = [table](World& run) { return std::make_unique<Api>(run, *table); },
                        .variables = {"MISFIRE_HTTP_URL"}};
  for (const auto& route : table->spec->routes) {
    table->rows.emplace_back(&route, Operation{route.operation, route.about, traits_of(route)});
    provider.operations.push_back(&table->rows.back().second);
  }
  return provider;
}

}  // namespace misfire::declared
