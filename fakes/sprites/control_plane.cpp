// Sprites' control plane: it creates, describes, lists and deletes sprites.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/kit/router.hpp"
#include "fakes/sprites/service.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::vm::sprites {
namespace {

constexpr std::string_view organization = "misfire";
constexpr std::int64_t longest_page = 50;

// The name that a create request asks for. Empty for a bad request, which the handler then refuses.
std::string name_ordered(const Request& request) {
  try {
    return field<std::string>(parse_object(request.body, "invalid request body"), "name");
  } catch (const HttpError&) {
    return {};
  }
}

}  // namespace

Service::Service(WorldView& world, Fleet& fleet, const std::optional<Words>& existing)
    : world_(world),
      fleet_(fleet),
      assumed_(existing.has_value()),
      random_(world.seed(), "sprite ids") {
  for (const auto& name : existing.value_or(Words{})) add(name, Json::object());
}

std::optional<Route> Service::route(const Request& request) {
  if (auto found = route_control_plane(request)) return found;
  auto found = route_commands(fleet_, request);
  if (!found) return std::nullopt;
  found->serve = [this, name = request.segments[2],
                  serve = std::move(found->serve)](const ExchangePtr& exchange) {
    require(name);
    serve(exchange);
  };
  return found;
}

std::optional<Route> Service::route_control_plane(const Request& request) {
  struct Endpoint {
    std::string_view methods;
    std::string_view path;
    const Operation& operation;
    Response (Service::*serve)(const Request&, const std::string& name);
  };
  static constexpr Endpoint endpoints[] = {
      {"POST", "v1/sprites", operation::create, &Service::create},
      {"GET", "v1/sprites", operation::list, &Service::list},
      {"GET", "v1/sprites/{name}", operation::get, &Service::get},
      {"DELETE", "v1/sprites/{name}", operation::remove, &Service::remove},
  };
  const auto found = find_route(endpoints, request.method, request.segments);
  if (!found) return std::nullopt;
  const auto serve = found->row.serve;
  const auto name = serve == &Service::create ? name_ordered(request) : found->captures["name"];
  // Excluding the name is no effect: even a create that is not served shows that it was free.
  if (serve == &Service::create) assumed_.exclude(name);
  auto route = fleet_.route(found->row.operation, name);
  route.serve = [this, serve, name](const ExchangePtr& exchange) {
    exchange->reply((this->*serve)(exchange->request(), name));
  };
  return route;
}

bool Service::exists(const std::string& name) const {
  return sprites_.contains(name) && fleet_.machine(name).state != Machine::State::removed;
}

void Service::require(const std::string& name) {
  if (assumed_.covers(name)) add(name, Json::object());
  if (!exists(name)) throw HttpError(404, "sprite not found");
}

void Service::add(const std::string& name, Json settings) {
  assumed_.exclude(name);
  sprites_[name] = {"sprite-" + random_.text(32), world_.now(), std::move(settings)};
}

Json Service::describe(const std::string& name) const {
  const auto& sprite = sprites_.at(name);
  const auto created = world_.record().issue(rfc3339(sprite.created));
  Json description{{"id", world_.record().issue(sprite.id)},
                   {"name", name},
                   {"organization", organization},
                   {"status", fleet_.machine(name).jobs().empty() ? "warm" : "running"},
                   {"url", fmt::format("https://{}.sprites.example.test", name)},
                   {"url_settings", {{"auth", "sprite"}}},
                   {"created_at", created},
                   {"updated_at", created}};
  for (const char* key : {"config", "environment", "labels", "url_settings"}) {
    if (sprite.settings.contains(key)) description[key] = sprite.settings[key];
  }
  return description;
}

Response Service::create(const Request& request, const std::string& name) {
  auto body = parse_object(request.body, "invalid request body");
  if (name.empty()) throw HttpError(400, "name is required");
  auto environment = field<guest::Environment>(body, "environment");
  if (exists(name)) throw HttpError(409, "a sprite with that name already exists");
  fleet_.create_named(name, "sprite").lease.environment = std::move(environment);
  add(name, std::move(body));
  return json_response(201, describe(name));
}

Response Service::get(const Request& /*request*/, const std::string& name) {
  require(name);
  return json_response(200, describe(name));
}

Response Service::remove(const Request& /*request*/, const std::string& name) {
  require(name);
  fleet_.remove(fleet_.machine(name));
  return {204};
}

// A page's token is its last name, so deleting between pages skips nothing.
Response Service::list(const Request& request, const std::string& /*name*/) {
  if (contains(request.header("accept"), "ndjson")) throw NotModelled("watching Sprites");
  const auto limit = std::clamp<std::int64_t>(
      parse_integer(request.parameter("max_results")).value_or(longest_page), 1, longest_page);
  Json page{{"sprites", Json::array()}, {"has_more", false}, {"name", organization}};
  auto& listed = page["sprites"];
  for (const auto& [name, sprite] : sprites_) {
    if (!exists(name) || !name.starts_with(request.parameter("prefix")) ||
        name <= request.parameter("continuation_token")) {
      continue;
    }
    if (std::ssize(listed) == limit) {
      page.update({{"has_more", true}, {"next_continuation_token", listed.back()["name"]}});
      break;
    }
    listed.push_back(describe(name));
  }
  return json_response(200, page);
}

}  // namespace misfire::vm::sprites
