#include "fakes/blaxel/control_plane.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/kit/router.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::blaxel {
namespace {

using namespace std::chrono_literals;

// From this version of the API on, a list comes in pages.
constexpr std::string_view first_version_with_pages = "2026-04-28";

struct PlaneCall {
  Workspace& workspace;
  Exchange& exchange;
  const std::string& name;
  const Request& request = exchange.request();

  Hosted& named() const {
    if (auto* hosted = workspace.find_or_assume(name)) return *hosted;
    throw HttpError(404, "Sandbox not found");
  }
};

Json object_in(const Json& parent, const char* name) {
  return field<Json::object_t>(parent, name);
}

std::optional<Duration> read_ttl(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const auto life = parse_duration(text)) return life;
  const auto count = parse_integer(std::string_view(text).substr(0, text.size() - 1));
  const Duration unit = text.back() == 'w' ? 7 * 24h : 24h;
  if (!count || *count < 0 || (text.back() != 'd' && text.back() != 'w'))
    throw HttpError(400, "invalid ttl: " + printable(text, 40));
  return std::min<std::int64_t>(*count, longest_duration / unit) * unit;
}

Order read_order(const Request& request) {
  const auto body = parse_object(request.body, "invalid request body");
  Order order{.metadata = object_in(body, "metadata"), .spec = object_in(body, "spec")};
  order.name = field<std::string>(order.metadata, "name");
  if (order.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    throw HttpError(400, "a name must have only lowercase letters, digits and hyphens");
  const auto runtime = object_in(order.spec, "runtime");
  order.life = read_ttl(field<std::string>(runtime, "ttl"));
  for (const auto& variable : field<Json::array_t>(runtime, "envs"))
    order.environment[field<std::string>(variable, "name")] = field<std::string>(variable, "value");
  return order;
}

void refuse_unmodelled(const Json& spec) {
  for (const auto& [parent, option] : {std::pair{spec, "volumes"},
                                       {object_in(spec, "runtime"), "expires"},
                                       {object_in(spec, "lifecycle"), "expirationPolicies"}}) {
    if (!field<Json>(parent, option).empty())
      throw NotModelled(fmt::format("the Blaxel option {}", option));
  }
}

Json describe(const PlaneCall& call, const Hosted& hosted) {
  const auto created = call.exchange.world().record().issue(rfc3339(hosted.created));
  auto metadata = hosted.order.metadata;
  metadata.update({{"name", hosted.order.name},
                   {"workspace", workspace_name},
                   {"url", call.workspace.url_of(hosted)},
                   {"createdAt", created},
                   {"updatedAt", created}});
  return {{"metadata", metadata},
          {"spec", hosted.order.spec},
          {"status", hosted.failed() ? "FAILED" : "DEPLOYED"}};
}

void create_sandbox(const PlaneCall& call) {
  auto order = read_order(call.request);
  refuse_unmodelled(order.spec);
  auto* hosted = call.workspace.find(order.name);
  if (hosted != nullptr && hosted->failed()) call.workspace.remove(*std::exchange(hosted, nullptr));
  if (hosted != nullptr && call.request.parameter("createIfNotExist") != "true") {
    return call.exchange.reply(
        json_response(409, {{"code", "SANDBOX_ALREADY_EXISTS"},
                            {"message", fmt::format("Sandbox {} already exists", order.name)},
                            {"sandbox_name", order.name},
                            {"status_code", 409}}));
  }
  if (hosted == nullptr) hosted = &call.workspace.create(std::move(order));
  call.exchange.reply(json_response(200, describe(call, *hosted)));
}

void get_sandbox(const PlaneCall& call) {
  call.exchange.reply(json_response(200, describe(call, call.named())));
}

void delete_sandbox(const PlaneCall& call) {
  auto& hosted = call.named();
  auto description = describe(call, hosted);
  description["status"] = "DELETING";
  call.workspace.remove(hosted);
  call.exchange.reply(json_response(200, description));
}

// A sandbox's place in the order. A cursor holds that, so deleting between pages skips nothing.
std::string sort_key(const Hosted& hosted, bool by_name) {
  return by_name ? hosted.order.name : fmt::format("{:010}", hosted.serial);
}

void list_sandboxes(const PlaneCall& call) {
  const auto& request = call.request;
  for (const auto& [name, value] : request.query) {
    if (name != "limit" && name != "cursor" && name != "sort")
      throw NotModelled("listing Blaxel sandboxes by " + printable(name, 40));
  }
  const auto sort =
      request.parameter("sort").empty() ? "createdAt:desc" : request.parameter("sort");
  const bool by_name = sort == "name:asc" || sort == "name:desc";
  if (!by_name && sort != "createdAt:asc" && sort != "createdAt:desc")
    throw HttpError(400, "invalid sort");
  const auto before = [&](std::string_view one, std::string_view other) {
    return sort.ends_with(":asc") ? one < other : other < one;
  };
  const auto key = [&](const Hosted* hosted) { return sort_key(*hosted, by_name); };
  auto listed = call.workspace.all();
  Json meta{{"total", listed.size()}, {"hasMore", false}};
  std::ranges::sort(listed, before, key);
  const bool in_pages = request.header("blaxel-version") >= first_version_with_pages;
  if (const auto cursor = request.parameter("cursor"); in_pages && !cursor.empty())
    std::erase_if(listed, [&](const Hosted* hosted) { return !before(cursor, key(hosted)); });
  const auto limit =
      std::clamp<std::int64_t>(parse_integer(request.parameter("limit")).value_or(50), 1, 200);
  if (in_pages && std::ssize(listed) > limit) {
    listed.resize(static_cast<std::size_t>(limit));
    meta.update({{"hasMore", true}, {"nextCursor", key(listed.back())}});
  }
  auto data = Json::array();
  for (const auto* hosted : listed) data.push_back(describe(call, *hosted));
  call.exchange.reply(json_response(200, in_pages ? Json{{"data", data}, {"meta", meta}} : data));
}

struct PlaneEndpoint {
  std::string_view methods;
  std::string_view path;
  Operation operation;
  void (*serve)(const PlaneCall&);
};

constexpr PlaneEndpoint plane_endpoints[] = {
    {"POST",
     "v0/sandboxes",
     {"sandbox.create", "Create a sandbox", trait::rate_limited},
     create_sandbox},
    {"GET",
     "v0/sandboxes/{name}",
     {"sandbox.look_up", "Look up a sandbox", trait::rate_limited | trait::lookup},
     get_sandbox},
    {"GET",
     "v0/sandboxes",
     {"sandbox.list_sandboxes", "List sandboxes", trait::rate_limited},
     list_sandboxes},
    {"DELETE",
     "v0/sandboxes/{name}",
     {"sandbox.remove", "Delete a sandbox", trait::rate_limited},
     delete_sandbox},
};

// The name that a create request asks for. Empty for a bad request, which the handler then refuses.
std::string name_ordered(const Request& request) {
  try {
    return read_order(request).name;
  } catch (const HttpError&) {
    return {};
  }
}

}  // namespace

std::vector<const Operation*> control_plane_operations() {
  std::vector<const Operation*> operations;
  for (const auto& endpoint : plane_endpoints) operations.push_back(&endpoint.operation);
  return operations;
}

std::optional<Route> route_control_plane(Workspace& workspace, const Request& request) {
  const auto found = find_route(plane_endpoints, request.method, request.segments);
  if (!found) return std::nullopt;
  const auto serve = found->row.serve;
  const auto name = serve == create_sandbox ? name_ordered(request) : found->captures["name"];
  // Excluding the name is no effect: even a create that is not served shows that it was free.
  if (serve == create_sandbox) workspace.never_assume(name);
  return Route{
      &found->row.operation, {}, name, [&workspace, serve, name](const ExchangePtr& exchange) {
        try {
          serve({workspace, *exchange, name});
        } catch (const HttpError& error) {
          // The SDK tells a missing sandbox by `code`, which a sandbox's own errors lack.
          exchange->reply(
              json_response(error.status(), {{"code", error.status()}, {"error", error.what()}}));
        }
      }};
}

}  // namespace misfire::blaxel
