// Blaxel's sandbox API and its control plane over HTTP/1.1. docs/vendors.md lists what is modelled.

#include "fakes/blaxel/control_plane.hpp"
#include "fakes/blaxel/import_hints.hpp"
#include "fakes/blaxel/routes.hpp"
#include "fakes/kit/fake.hpp"
#include "fakes/kit/router.hpp"
#include "harness/base/strings.hpp"

namespace misfire::blaxel {
namespace {

struct Endpoint {
  std::string_view methods;
  std::string_view path;
  Operation operation;
  void (*serve)(const Context&);
};

constexpr Operation exec_operation{"sandbox.exec", "Start a command; may wait for it or stream it",
                                   trait::rate_limited | trait::starts_command |
                                       trait::runs_programs | trait::exit_code | trait::output};

const std::vector<Endpoint>& endpoints() {
  constexpr Traits plain = trait::rate_limited;
  constexpr Traits by_id = plain | trait::handle | trait::lookup;
  constexpr Traits upload = plain | trait::input;
  static const std::vector<Endpoint> table{
      {"GET HEAD",
       "process/{id}",
       {"sandbox.get", "A process's state and output", by_id},
       get_process},
      {"GET HEAD", "process", {"sandbox.list", "List processes", plain}, list_processes},
      {"GET HEAD",
       "process/{id}/logs",
       {"sandbox.logs", "A process's output so far", by_id | trait::reads_data},
       process_logs},
      {"GET HEAD",
       "process/{id}/logs/stream",
       {"sandbox.stream_logs", "Follow its output", by_id | trait::output},
       stream_logs},
      {"DELETE", "process/{id}", {"sandbox.stop", "SIGTERM to a process", by_id}, stop_process},
      {"DELETE",
       "process/{id}/kill",
       {"sandbox.kill", "SIGKILL to a process", by_id},
       kill_process},
      {"GET",
       "filesystem/tree/{id...}",
       {"sandbox.read_tree", "List a directory", plain},
       read_tree},
      {"PUT", "filesystem/tree/{id...}", {"sandbox.write_tree", "Write files", upload}, write_tree},
      {"DELETE",
       "filesystem/tree/{id...}",
       {"sandbox.delete_tree", "Delete a directory", plain},
       delete_tree},
      {"GET HEAD",
       "filesystem/{id...}",
       {"sandbox.read_file", "Read a file or list a directory", plain | trait::reads_data},
       read_file},
      {"PUT",
       "filesystem/{id...}",
       {"sandbox.write_file", "Write a file or make a directory", upload},
       write_file},
      {"DELETE",
       "filesystem/{id...}",
       {"sandbox.delete_file", "Delete a file or a directory", plain},
       delete_file},
      {"GET HEAD",
       "filesystem-find/{id...}",
       {"sandbox.find", "Find files by name", plain},
       find_files},
      {"GET HEAD",
       "filesystem-search/{id...}",
       {"sandbox.search", "Find files by a fuzzy match", plain},
       search_names},
      {"GET HEAD",
       "filesystem-content-search/{id...}",
       {"sandbox.grep", "Find lines in files", plain | trait::reads_data},
       search_content},
      {"GET HEAD",
       "health",
       {"sandbox.health", "Is the server up, and since when?", trait::self_description},
       health},
      {"POST HEAD",
       "upgrade",
       {"sandbox.upgrade", "Restart the server, keeping its table"},
       upgrade},
  };
  return table;
}

// A request's way to a sandbox's own API.
struct Destination {
  std::optional<std::string> name;  // Nothing for the sandbox that needs no control plane.
  Segments segments;
};

class Api final : public Provider, public PortOpener {
 public:
  Api(WorldView& world, const Settings& settings)
      : settings_(settings),
        unnamed_(world, *settings.guest, settings.ports),
        workspace_(world, settings) {}

  Route route(const Request& request) override {
    const Segments segments = request.segments;
    if (auto route = route_inside({std::nullopt, segments}, request)) return std::move(*route);
    auto route = route_control_plane(workspace_, request);
    if (!route && match_path("{workspace}/sandboxes/{name}/{rest...}", segments) &&
        segments[0] == workspace_name) {
      route = route_inside({segments[2], segments.subspan(3)}, request);
    }
    if (!route) throw NotModelled(request.method + ' ' + request.path);
    if (!route->target.empty()) sandbox_names_.insert(route->target);
    return std::move(*route);
  }

  void use(HostPorts& ports) override { workspace_.use(ports); }

  Response error(int status, std::string_view message) const override {
    return json_response(status, {{"error", message}});
  }

  std::optional<Duration> idle_limit() const override { return settings_.idle_limit; }
  Duration stop(const Restart& /*restart*/) override {
    for (auto* sandbox : sandboxes()) sandbox->go_down();
    return {};
  }
  void start(const Restart& restart) override {
    for (auto* sandbox : sandboxes()) sandbox->come_up(restart);
  }
  bool kill(const Kill& kill) override {
    if (sandbox_names_.contains(kill.target)) {
      auto* hosted = workspace_.find_or_assume(kill.target);
      return hosted != nullptr && workspace_.kill(*hosted, kill.then);
    }
    bool any = unnamed_.kill(kill.then);
    if (!kill.target.empty()) return any;
    for (auto* hosted : workspace_.all()) any = workspace_.kill(*hosted, kill.then) || any;
    return any;
  }
  void forget() override {
    for (auto* sandbox : sandboxes()) sandbox->forget();
  }

 private:
  std::vector<Sandbox*> sandboxes() {
    std::vector<Sandbox*> all{&unnamed_};
    for (auto* hosted : workspace_.all()) all.push_back(&hosted->sandbox);
    return all;
  }

  // Throws what the gateway answers for a sandbox that does not run.
  Sandbox& reach(const std::optional<std::string>& name) {
    auto* hosted = name ? workspace_.find_or_assume(*name) : nullptr;
    auto& sandbox = hosted != nullptr ? hosted->sandbox : unnamed_;
    if (const auto status = name && hosted == nullptr ? 404 : sandbox.dead_status()) {
      throw HttpError(*status, std::string(reason_phrase(*status)));
    }
    return sandbox;
  }

  EntryPtr entry_in(const std::optional<std::string>& name, const std::string& id) {
    if (!name) return unnamed_.find(id);
    const auto* hosted = workspace_.find(*name);
    return hosted == nullptr ? nullptr : hosted->sandbox.find(id);
  }

  // In a sandbox with a name that is the target, so that a fault can kill it and no other.
  std::optional<Route> route_inside(const Destination& to, const Request& request) {
    const bool is_exec = request.method == "POST" && match_path("process", to.segments);
    auto route = is_exec ? route_exec(to.name, request) : route_endpoint(to, request);
    if (!route || !to.name) return route;
    if (route->command.empty()) route->command = route->target;
    route->target = *to.name;
    return route;
  }

  std::optional<Route> route_endpoint(const Destination& to, const Request& request) {
    const auto found = find_route(endpoints(), request.method, to.segments);
    if (!found) return std::nullopt;
    const auto& endpoint = found->row;
    auto id = found->captures["id"];
    Route route{&endpoint.operation, {}, id};
    if (endpoint.path.starts_with("filesystem")) {
      route.target = absolute_path(id);
    } else if (const auto entry = entry_in(to.name, id)) {
      route.command = entry->process()->command();
      route.target = entry->request().name;
      if (entry->finished() || !entry->tailed()) route.lacks = trait::output;
    }
    if (request.method == "HEAD") route.lacks = endpoint.operation.traits & ~trait::rate_limited;
    route.serve = [this, &endpoint, name = to.name,
                   id = std::move(id)](const ExchangePtr& exchange) {
      auto& sandbox = reach(name);
      // HEAD says only that there is such a route, whatever the path names.
      if (exchange->request().method == "HEAD") return exchange->reply({200});
      endpoint.serve({sandbox, exchange, exchange->request(), id});
    };
    return route;
  }

  Route route_exec(const std::optional<std::string>& name, const Request& request) {
    Route route{&exec_operation};
    if (!wants_stream(request)) route.lacks = trait::output;
    try {
      auto wanted = read_exec_request(request);
      route.command = parse_shell_command(wanted.command).text;
      route.target = wanted.name;
      route.serve = [this, name, wanted = std::move(wanted)](const ExchangePtr& exchange) {
        auto& sandbox = reach(name);
        auto full = wanted;
        full.environment.insert(sandbox.environment.begin(), sandbox.environment.end());
        exec({sandbox, exchange, exchange->request(), full.name}, full);
      };
    } catch (const HttpError& error) {
      route.serve = [error](const ExchangePtr&) { throw error; };
    }
    return route;
  }

  const Settings& settings_;
  Sandbox unnamed_;
  Workspace workspace_;
  std::set<std::string> sandbox_names_;  // Any other target is a process or a file.
};

PortDelays read_ports(const Tree& listed) {
  PortDelays ports;
  for (const auto& port : listed) {
    auto& delay = ports[port.value("port", 0)];
    if (port.value("opens_after", "") != "never") delay = read_duration(port, "opens_after");
  }
  return ports;
}

// With HTTP/2 on, the SDK would dial the vendor's edge for any sandbox that has a region.
Fields configure(const std::string& address, const std::string& /*folder*/) {
  return {{"BL_API_URL", concat({address, "/", control_plane_root})},
          {"BL_API_KEY", "misfire"},
          {"BL_WORKSPACE", std::string(workspace_name)},
          {"BL_DISABLE_H2", "1"}};
}

ProviderSpec set_up(const WorldSettings& world) {
  const auto& own = part(world.world, "sandbox");
  const auto settings = std::make_shared<Settings>(
      Settings{world.guest, read_ports(part(own, "ports")),
               read_duration(own, "idle_limit", std::chrono::minutes(2)), std::nullopt});
  if (own.contains("existing")) settings->existing = own["existing"].get<Words>();
  ProviderSpec provider{
      .name = provider_name,
      .operations = {&exec_operation},
      .make = [settings](WorldView& run) { return std::make_unique<Api>(run, *settings); },
      .variables = {"MISFIRE_SANDBOX_URL", "BL_RUN_URL"},
      .overriding_variables = {"bl_region", "bl_sandbox*_url"},
      .configure = configure,
      .import_hints = import_hints()};
  for (const auto& endpoint : endpoints()) provider.operations.push_back(&endpoint.operation);
  for (const auto* operation : control_plane_operations()) provider.operations.push_back(operation);
  return provider;
}

}  // namespace

Fake fake() {
  const auto idle_limit =
      shape::duration().as("idle_limit", "how long an idle connection is kept; 2m by default");
  const auto port = shape::object({shape::number(1, 65535).as_required("port", "its number"),
                                   shape::duration_or("never").as_required(
                                       "opens_after", "how long a command takes to open it")});
  const auto ports =
      shape::list(port).as("ports", "for `waitForPorts`; any other opens within 200ms");
  const auto existing =
      shape::list(shape::text())
          .as("existing", "the only sandboxes that the control plane has at the start");
  return {{shape::object({idle_limit, ports, existing}).as("sandbox", "the HTTP sandbox")}, set_up};
}

}  // namespace misfire::blaxel
