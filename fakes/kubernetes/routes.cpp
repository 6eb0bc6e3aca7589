#include "fakes/kubernetes/routes.hpp"

#include <fmt/format.h>

#include "fakes/kit/router.hpp"
#include "fakes/kubernetes/body.hpp"
#include "fakes/kubernetes/presentation.hpp"
#include "fakes/kubernetes/spelling.hpp"
#include "fakes/kubernetes/status.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

using Handler = void (*)(const Call&);

struct Address {
  Key key;
  std::string subresource;
};

std::optional<Address> address_in(Segments path) {
  if (const auto space = match_path("api/v1/namespaces/{name}", path))
    return Address{{&namespace_kind, "", (*space)["name"]}, ""};
  for (const auto* kind : {&pod_kind, &job_kind, &config_map_kind, &secret_kind, &event_kind}) {
    const auto root = (kind->group.empty() ? "api/" : "apis/") + kind->api_version();
    if (match_path(fmt::format("{}/{}", root, kind->plural), path)) return Address{{kind}, ""};
    for (const char* tail : {"", "/{name}/{rest...}"}) {
      const auto pattern = fmt::format("{}/namespaces/{{space}}/{}{}", root, kind->plural, tail);
      if (const auto found = match_path(pattern, path))
        return Address{{kind, (*found)["space"], (*found)["name"]}, (*found)["rest"]};
    }
  }
  return std::nullopt;
}

// As Go writes one: "32s" or "1m0.5s".
bool is_duration(std::string_view text) {
  if (text == "0") return true;
  while (!text.empty()) {
    const auto unit = text.find_first_not_of("0123456789.");
    if (unit == 0 || unit == std::string_view::npos) return false;
    const auto end = std::min(text.find_first_of("0123456789.", unit), text.size());
    if (!is_among(text.substr(unit, end - unit), "ns us µs ms s m h")) return false;
    text.remove_prefix(end);
  }
  return true;
}

void check_request(const Call& call) {
  if (!call.parameter("dryRun").empty()) throw NotModelled("a dry run");
  check_presentation(call);
  if (!is_duration(call.parameter("timeout"))) throw HttpError(400, "the timeout is no duration");
  if (is_among(call.key.name, ". ..") || call.key.name.find_first_of("/%") != std::string::npos)
    throw HttpError(400, "the name cannot be part of a path");
}

void send_error(const ExchangePtr& exchange, int status, const Json& body) {
  auto response = json_response(status, body);
  const auto& pause = at(body, "details.retryAfterSeconds");
  if (pause.is_null()) return exchange->reply(std::move(response));
  // That is for a version still to come, which the server first waits for.
  response.headers.emplace_back("Retry-After", to_wire(pause));
  exchange->world().scheduler().after(std::chrono::seconds(3), [exchange, response] {
    if (exchange->connected()) exchange->reply(response);
  });
}

Route served_by(Handler handler, Route route, Cluster& cluster, const Key& key) {
  route.serve = [handler, &cluster, key](const ExchangePtr& exchange) {
    try {
      const Call call{cluster, key, exchange};
      check_request(call);
      handler(call);
    } catch (const ApiError& error) {
      send_error(exchange, error.status(), error.body());
    } catch (const HttpError& error) {
      send_error(exchange, error.status(), failure(error.status(), error.what()));
    }
  };
  return route;
}

Route create_route(const Fleet& fleet, const Key& key, const Request& request) {
  const bool runs = key.kind == &pod_kind || key.kind == &job_kind;
  const auto& operation = runs ? operation::run : operation::create;
  Json object;
  try {
    object = read_body(request, key.kind->name);
  } catch (const HttpError&) {
    return fleet.route(operation);  // Serving it says what is wrong.
  }
  const auto name = text_at(object, "metadata.name");
  const Key named{key.kind, key.space,
                  name.empty() ? text_at(object, "metadata.generateName") : name};
  const auto launch =
      main_launch_of(at(object, key.kind == &job_kind ? "spec.template.spec" : "spec"));
  return fleet.route(operation, named.target(), launch.argv.empty() ? "" : launch.text());
}

std::optional<Route> route_stream(Cluster& cluster, const Address& address,
                                  const Request& request) {
  const auto& [key, subresource] = address;
  const auto& fleet = cluster.context().fleet;
  if (subresource == "log" && request.method == "GET")
    return served_by(read_log, fleet.route(operation::logs, key.target()), cluster, key);
  if ((subresource != "exec" && subresource != "attach") ||
      !allows_method("GET POST", request.method))
    return std::nullopt;
  if (!request.wants_websocket())
    return served_by(refuse_spdy, fleet.route(operation::spdy, key.target()), cluster, key);
  // Here, since the fault that makes a client fall back keeps its request from being served.
  cluster.websocket_was_tried = true;
  const LaunchSpec launch{.argv = request.parameters("command"),
                          .has_input = is_set(request, "stdin")};
  if (subresource == "exec")
    return served_by(exec_in_pod, fleet.exec_route(key.target(), launch), cluster, key);
  auto attach = fleet.route(operation::attach, key.target());
  attach.lacks |= trait::handle | (launch.has_input ? 0 : trait::input);
  return served_by(attach_to_pod, std::move(attach), cluster, key);
}

std::optional<Route> route_object(Cluster& cluster, const Address& address,
                                  const Request& request) {
  const auto& key = address.key;
  const auto& fleet = cluster.context().fleet;
  check_accepted(request);
  const auto to = [&](Handler handler, const Operation& operation) {
    // Without a name, the kind tells one list from another.
    const auto target = key.name.empty() ? std::string(key.kind->plural) : key.target();
    return served_by(handler, fleet.route(operation, target), cluster, key);
  };
  if (request.method == "GET") {
    if (!key.name.empty()) return to(get_object, operation::get);
    return is_set(request, "watch") ? to(watch_objects, operation::watch)
                                    : to(list_objects, operation::list);
  }
  if (key.space.empty() || key.kind == &event_kind || !address.subresource.empty())
    return std::nullopt;
  if (request.method == "DELETE")
    return to(key.name.empty() ? delete_objects : delete_object, operation::remove);
  if (request.method == "PATCH" && !key.name.empty()) return to(patch_object, operation::patch);
  if (request.method != "POST" || !key.name.empty()) return std::nullopt;
  return served_by(create_object, create_route(fleet, key, request), cluster, key);
}

}  // namespace

std::optional<Route> route(Cluster& cluster, const Request& request) {
  auto path = request.segments;
  while (!path.empty() && path.back().empty()) path.pop_back();
  if (auto found = route_discovery(cluster, request, path)) return found;
  const auto address = address_in(path);
  if (!address) return std::nullopt;
  const bool has_status = address->key.kind == &pod_kind || address->key.kind == &job_kind;
  if (address->subresource.empty() || (address->subresource == "status" && has_status))
    return route_object(cluster, *address, request);
  return address->key.kind == &pod_kind ? route_stream(cluster, *address, request) : std::nullopt;
}

bool is_set(const Request& request, std::string_view name) {
  const auto values = request.parameters(name);
  return !values.empty() && values[0] != "0" && lowercase(values[0]) != "false";
}

std::string Call::parameter(std::string_view name) const {
  return std::string(request().parameter(name));
}

Json Call::options() const {
  auto options = Json::object();
  for (const auto& [name, value] : request().query) {
    if (!value.empty()) options.emplace(name, value);
  }
  return options;
}

bool Call::flag(std::string_view name) const {
  return is_set(request(), name);
}

std::optional<std::int64_t> Call::number(std::string_view name) const {
  if (request().parameters(name).empty()) return std::nullopt;
  const auto text = parameter(name);
  if (const auto value = parse_integer(text)) return value;
  throw HttpError(400, fmt::format("{}: parsing \"{}\": invalid syntax", name, text));
}

// A real object is too large for the server's buffer, so it comes in chunks.
void Call::reply(int status, const Json& body) const {
  exchange->reply(json_text_response(status, to_wire(body) + '\n'), Framing::chunked);
}

}  // namespace misfire::vm::kubernetes
