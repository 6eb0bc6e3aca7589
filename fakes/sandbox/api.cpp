// Blaxel's sandbox API over HTTP/1.1. docs/sandbox.md lists what is modelled.

#include "fakes/kit/fake.hpp"
#include "fakes/kit/router.hpp"
#include "fakes/sandbox/import_hints.hpp"
#include "fakes/sandbox/routes.hpp"

namespace misfire::sandbox {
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

class Api final : public Provider {
 public:
  Api(WorldView& world, const GuestSpec& spec, const PortDelays& ports, Duration idle_limit)
      : sandbox_(world, spec, ports), idle_limit_(idle_limit) {}

  Route route(const Request& request) override {
    if (request.method == "POST" && request.path == "/process") return route_exec(request);
    const auto found = find_route(endpoints(), request.method, request.segments);
    if (!found) throw NotModelled(request.method + ' ' + request.path);
    const auto& endpoint = found->row;
    auto id = found->captures["id"];
    Route route{&endpoint.operation, {}, id};
    if (endpoint.path.starts_with("filesystem")) {
      route.target = absolute_path(id);
    } else if (const auto entry = sandbox_.find(id)) {
      route.command = entry->process()->command();
      route.target = entry->request().name;
      if (entry->finished() || !entry->tailed()) route.lacks = trait::output;
    }
    if (request.method == "HEAD") route.lacks = endpoint.operation.traits & ~trait::rate_limited;
    route.serve = [this, &endpoint, id = std::move(id)](const ExchangePtr& exchange) {
      require_life();
      // HEAD says only that there is such a route, whatever the path names.
      if (exchange->request().method == "HEAD") return exchange->reply({200});
      endpoint.serve({sandbox_, exchange, exchange->request(), id});
    };
    return route;
  }

  Response error(int status, std::string_view message) const override {
    return json_response(status, {{"error", message}});
  }

  std::optional<Duration> idle_limit() const override { return idle_limit_; }
  Duration stop(const Restart& /*restart*/) override {
    sandbox_.go_down();
    return {};
  }
  void start(const Restart& restart) override { sandbox_.come_up(restart); }
  bool kill(const Kill& kill) override { return sandbox_.kill(kill.then); }
  void forget() override { sandbox_.forget(); }

 private:
  void require_life() const {
    if (const auto status = sandbox_.dead_status()) {
      throw HttpError(*status, std::string(reason_phrase(*status)));
    }
  }

  Route route_exec(const Request& request) {
    Route route{&exec_operation};
    if (!wants_stream(request)) route.lacks = trait::output;
    try {
      auto wanted = read_exec_request(request);
      route.command = parse_shell_command(wanted.command).text;
      route.target = wanted.name;
      route.serve = [this, wanted = std::move(wanted)](const ExchangePtr& exchange) {
        require_life();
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

PortDelays read_ports(const Tree& listed) {
  PortDelays ports;
  for (const auto& port : listed) {
    auto& delay = ports[port.value("port", 0)];
    if (port.value("opens_after", "") != "never") delay = read_duration(port, "opens_after");
  }
  return ports;
}

ProviderSpec set_up(const WorldSettings& settings) {
  const auto idle_limit =
      read_duration(part(settings.world, "sandbox"), "idle_limit", std::chrono::minutes(2));
  const auto ports = std::make_shared<const PortDelays>(
      read_ports(part(part(settings.world, "sandbox"), "ports")));
  ProviderSpec provider{.name = provider_name,
                        .operations = {&exec_operation},
                        .make =
                            [spec = settings.guest, ports, idle_limit](WorldView& world) {
                              return std::make_unique<Api>(world, *spec, *ports, idle_limit);
                            },
                        .variables = {"MISFIRE_SANDBOX_URL"},
                        .overriding_variables = {"bl_region"},
                        .import_hints = import_hints()};
  for (const auto& endpoint : endpoints()) provider.operations.push_back(&endpoint.operation);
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
  return {{shape::object({idle_limit, ports}).as("sandbox", "the HTTP sandbox")}, set_up};
}

}  // namespace misfire::sandbox
