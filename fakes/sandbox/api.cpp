// Blaxel's sandbox API over HTTP/1.1. docs/fakes.md lists what is modelled.
#include "fakes/sandbox/api.hpp"

#include <fmt/format.h>

#include "fakes/sandbox/routes.hpp"
#include "harness/text/strings.hpp"
#include "harness/text/time.hpp"
#include "harness/wire/world.hpp"

namespace misfire::sandbox {
namespace {

using namespace std::chrono_literals;

void health(const Context& context) {
  auto& world = context.exchange->world();
  const auto uptime = (world.now() - context.sandbox.started()) / 1s;
  world.issue(std::to_string(uptime));
  context.exchange->reply(
      json_response(200, {{"status", "ok"},
                          {"version", "misfire"},
                          {"os", "linux"},
                          {"arch", "amd64"},
                          {"uptime", world.issue(fmt::format("{}s", uptime))},
                          {"uptimeSeconds", uptime},
                          {"startedAt", world.issue(rfc3339(context.sandbox.started()))}}));
}

struct Endpoint {
  std::string_view method;
  std::string_view path;  // "*" stands for the id, and "**" for the rest of the path.
  Operation operation;
  void (*serve)(const Context&);
};

constexpr Operation exec_operation{"sandbox.exec", "Start a command; may wait for it or stream it",
                                   trait::rate_limited | trait::starts_command | trait::exit_code};

const std::vector<Endpoint>& endpoints() {
  using trait::rate_limited;
  static const std::vector<Endpoint> table{
      {"GET",
       "process/*",
       {"sandbox.get", "A process's state and output", rate_limited},
       get_process},
      {"GET", "process", {"sandbox.list", "List processes", rate_limited}, list_processes},
      {"GET",
       "process/*/logs",
       {"sandbox.logs", "A process's output so far", rate_limited},
       process_logs},
      {"GET",
       "process/*/logs/stream",
       {"sandbox.stream_logs", "Follow its output", rate_limited},
       stream_logs},
      {"DELETE", "process/*", {"sandbox.stop", "SIGTERM to a process", rate_limited}, stop_process},
      {"DELETE",
       "process/*/kill",
       {"sandbox.kill", "SIGKILL to a process", rate_limited},
       kill_process},
      {"GET", "filesystem/**", {"sandbox.read_file", "Read a file", rate_limited}, read_file},
      {"PUT", "filesystem/**", {"sandbox.write_file", "Write a file", rate_limited}, write_file},
      {"GET", "health", {"sandbox.health", "Is the server up, and since when?"}, health},
  };
  return table;
}

class Api final : public Provider {
 public:
  Api(World& world, const WorldSpec& spec)
      : sandbox_(world, spec), idle_limit_(spec.sandbox_idle_limit) {}

  Route route(const Request& request) override {
    if (request.method == "POST" && request.path == "/process") return route_exec(request);
    for (const auto& endpoint : endpoints()) {
      if (endpoint.method != request.method) continue;
      auto id = match_path(endpoint.path, request.segments);
      if (!id) continue;
      Route route{&endpoint.operation, {}, *id};
      if (endpoint.path.starts_with("filesystem")) {
        route.target = absolute_path(*id);
      } else if (const auto entry = sandbox_.find(*id)) {
        route.command = entry->process->script().command;
        route.target = entry->name;
      }
      route.serve = [this, &endpoint, id = std::move(*id)](const ExchangePtr& exchange) {
        endpoint.serve({sandbox_, exchange, exchange->request(), id});
      };
      return route;
    }
    throw NotModelled(request.method + ' ' + request.path);
  }

  Response error(int status, std::string_view message) const override {
    return json_response(status, {{"error", message}});
  }

  std::optional<Duration> idle_limit() const override { return idle_limit_; }
  Duration stop(const Restart& /*restart*/) override { return {}; }
  void start(const Restart& restart) override { sandbox_.come_up(restart); }

 private:
  Route route_exec(const Request& request) {
    Route route{&exec_operation};
    try {
      auto wanted = read_exec_request(request);
      route.command = parse_shell_command(wanted.command).text;
      route.target = wanted.name;
      route.serve = [this, wanted = std::move(wanted)](const ExchangePtr& exchange) {
        exec({sandbox_, exchange, exchange->request(), wanted.name}, wanted);
      };
    } catch (const HttpError& error) {
      route.serve = [error](const ExchangePtr&) { throw error; };
    }
    return route;
  }

  Sandbox sandbox_;
  Duration idle_limit_;
};

}  // namespace

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& spec) {
  ProviderSpec provider{
      .name = provider_name,
      .operations = {&exec_operation},
      .make = [spec](World& world) { return std::make_unique<Api>(world, *spec); },
      .variables = {"MISFIRE_SANDBOX_URL"}};
  for (const auto& endpoint : endpoints()) provider.operations.push_back(&endpoint.operation);
  return provider;
}

}  // namespace misfire::sandbox
