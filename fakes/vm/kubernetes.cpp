#include "fakes/vm/kubernetes.hpp"

#include <fmt/format.h>

#include "fakes/kit/router.hpp"
#include "harness/base/files.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr char stdin_channel = 0;
constexpr char status_channel = 3;
constexpr std::string_view close_stdin_message{"\xff\0", 2};
constexpr std::string_view container_name = "main";

struct PodName {
  std::string space;
  std::string name;

  std::string machine() const { return space == "default" ? name : space + '/' + name; }
};

// Null for a path that is no part of discovery.
const char* discovery_document(std::string_view path) {
  if (path == "/api") return R"({"kind":"APIVersions","versions":["v1"]})";
  if (path == "/apis") return R"({"kind":"APIGroupList","apiVersion":"v1","groups":[]})";
  if (path != "/api/v1") return nullptr;
  return R"({"kind":"APIResourceList","groupVersion":"v1","resources":[)"
         R"({"name":"pods","singularName":"pod","namespaced":true,"kind":"Pod",)"
         R"("verbs":["get"],"shortNames":["po"]},)"
         R"({"name":"pods/exec","singularName":"","namespaced":true,"kind":"PodExecOptions",)"
         R"("verbs":["create","get"]}]})";
}

Machine& reach(Fleet& fleet, const PodName& pod) {
  auto& machine = fleet.machine(pod.machine());
  if (machine.state == Machine::State::removed) {
    throw HttpError(404, fmt::format("pods \"{}\" not found", pod.name));
  }
  return machine;
}

void serve_pod(const Machine& machine, const PodName& pod, Exchange& exchange) {
  const auto uid = exchange.world().record().issue(fmt::format(
      "{:08x}-0000-4000-8000-{:012x}", stable_hash(machine.name) >> 32, machine.generation));
  const Json container{{"name", container_name}, {"image", "busybox"}};
  auto state = container;
  state.update({{"imageID", ""}, {"ready", machine.running()}, {"restartCount", 0}});
  exchange.reply(json_response(
      200, {{"kind", "Pod"},
            {"apiVersion", "v1"},
            {"metadata", {{"name", pod.name}, {"namespace", pod.space}, {"uid", uid}}},
            {"spec", {{"containers", Json::array({container})}}},
            {"status",
             {{"phase", machine.running() ? "Running" : "Failed"},
              {"containerStatuses", Json::array({state})}}}}));
}

// The server reads any value but these as true.
bool flag(const Request& request, std::string_view name) {
  const auto values = request.parameters(name);
  return !values.empty() && values[0] != "0" && lowercase(values[0]) != "false";
}

// Version 4 differs only in that a client cannot close standard input.
std::string chosen_protocol(const Request& request) {
  for (const char* protocol : {"v5.channel.k8s.io", "v4.channel.k8s.io"}) {
    for (const auto& [name, offers] : request.headers) {
      if (name != "sec-websocket-protocol") continue;
      for (const auto offer : split(offers, ',')) {
        if (trim(offer) == protocol) return protocol;
      }
    }
  }
  throw NotModelled("a Kubernetes exec in any subprotocol but v4 or v5.channel.k8s.io");
}

std::string exit_status(int code) {
  Json status{{"metadata", Json::object()}, {"status", code == 0 ? "Success" : "Failure"}};
  if (code != 0) {
    const Json cause{{"reason", "ExitCode"}, {"message", std::to_string(code)}};
    status["message"] = fmt::format(
        "command terminated with non-zero exit code: command terminated with exit code {}", code);
    status["reason"] = "NonZeroExitCode";
    status["details"]["causes"] = Json::array({cause});
  }
  return status_channel + to_wire(status);
}

std::string error_status(std::string_view message) {
  return status_channel +
         to_wire(failure(500, fmt::format("Internal error occurred: {}", message)));
}

Relay frames_for(const ExchangePtr& exchange) {
  const bool wants_out = flag(exchange->request(), "stdout");
  const bool wants_err = flag(exchange->request(), "stderr");
  return {.output =
              [=](Channel channel, std::string_view bytes) {
                if (!(channel == Channel::out ? wants_out : wants_err)) return;
                exchange->send(static_cast<char>(channel) + std::string(bytes));
              },
          .exit = [exchange](int code) { exchange->finish(exit_status(code)); },
          // An exit code is unsigned here too. All that a lost transport leaves is the close.
          .lost = [exchange] { exchange->finish(); }};
}

void serve_exec(Fleet& fleet, Machine& machine, const LaunchSpec& launch,
                const ExchangePtr& exchange) {
  const auto& request = exchange->request();
  if (launch.argv.empty()) throw HttpError(400, "you must specify at least 1 command");
  if (!launch.has_input && !flag(request, "stdout") && !flag(request, "stderr")) {
    throw HttpError(400, "you must specify at least 1 of stdin, stdout, stderr");
  }
  Response head{101, {{"Sec-WebSocket-Protocol", chosen_protocol(request)}}};
  const auto job = machine.running() ? fleet.start(exchange, machine, launch) : nullptr;
  exchange->set_error_frame(error_status);
  exchange->open(std::move(head), Framing::websocket);
  // The API server accepts the upgrade before it asks the node.
  if (!job) {
    return exchange->finish(error_status(
        fmt::format("unable to upgrade connection: container not found (\"{}\")", container_name)));
  }
  fleet.follow(exchange, machine, *job, frames_for(exchange));
  if (!launch.has_input) return;
  exchange->on_input([process = job->process, write = stdin_writer(exchange, job->process)](
                         std::string_view message, bool /*text*/) {
    if (message == close_stdin_message) process->close_stdin();
    if (message.starts_with(stdin_channel)) write(message.substr(1));
  });
}

Route route_exec(Fleet& fleet, const PodName& pod, const Request& request) {
  // After a refused upgrade kubectl sends the exec again, over SPDY. This is the server's answer
  // when a proxy that knows only WebSockets has dropped the Upgrade header.
  if (!request.wants_websocket()) {
    auto route = fleet.route(operation::spdy, pod.machine());
    route.serve = [&fleet, pod](const ExchangePtr&) {
      reach(fleet, pod);
      throw HttpError(400, "Upgrade request required");
    };
    return route;
  }
  LaunchSpec launch{.argv = request.parameters("command"),
                    .tty = flag(request, "tty"),
                    .has_input = flag(request, "stdin")};
  auto route = fleet.exec_route(pod.machine(), launch);
  route.serve = [&fleet, pod, launch = std::move(launch)](const ExchangePtr& exchange) {
    serve_exec(fleet, reach(fleet, pod), launch, exchange);
  };
  return route;
}

}  // namespace

std::optional<Route> route(Fleet& fleet, const Request& request) {
  const bool reads = request.method == "GET";
  if (const char* document = discovery_document(request.path); document != nullptr && reads) {
    auto route = fleet.route(operation::discover);
    route.serve = [document](const ExchangePtr& exchange) {
      exchange->reply({200, {{"Content-Type", "application/json"}}, document});
    };
    return route;
  }
  const auto path = match_path("api/v1/namespaces/{space}/pods/{pod}/{rest...}", request.segments);
  if (!path) return std::nullopt;
  const PodName pod{(*path)["space"], (*path)["pod"]};
  const auto subresource = (*path)["rest"];
  if (subresource == "exec" && (reads || request.method == "POST")) {
    return route_exec(fleet, pod, request);
  }
  if (!subresource.empty() || !reads) return std::nullopt;
  auto route = fleet.route(operation::get, pod.machine());
  route.serve = [&fleet, pod](const ExchangePtr& exchange) {
    serve_pod(reach(fleet, pod), pod, *exchange);
  };
  return route;
}

Json failure(int status, std::string_view message) {
  return {{"kind", "Status"},
          {"apiVersion", "v1"},
          {"metadata", Json::object()},
          {"status", "Failure"},
          {"message", message},
          {"reason", status == 500 ? "InternalError" : replace_all(reason_phrase(status), " ", "")},
          {"code", status}};
}

Fields configure(const std::string& address, const std::string& folder) {
  const auto path = folder + "/kubeconfig";
  // The Node client takes an http:// server only if it is told not to verify TLS.
  write_file(path, fmt::format(R"(apiVersion: v1
kind: Config
current-context: misfire
clusters:
- name: misfire
  cluster: {{server: "{}", insecure-skip-tls-verify: true}}
users:
- name: misfire
  user: {{}}
contexts:
- name: misfire
  context: {{cluster: misfire, user: misfire, namespace: default}}
)",
                               address));
  // With a discovery cache from an earlier run, kubectl would send other requests.
  return {{"KUBECONFIG", path}, {"KUBECACHEDIR", folder + "/kube-cache"}};
}

}  // namespace misfire::vm::kubernetes
