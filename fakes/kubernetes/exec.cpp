// Exec and attach, over the channels of a WebSocket.
#include <fmt/format.h>

#include "fakes/kubernetes/routes.hpp"
#include "fakes/kubernetes/status.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr char stdin_channel = 0;
constexpr char status_channel = 3;
constexpr std::string_view close_stdin_message{"\xff\0", 2};

// The API server ends version 5 itself, and speaks SPDY to the kubelet. It only passes version 4
// on, in which a client cannot close standard input.
constexpr std::string_view translated_protocol = "v5.channel.k8s.io";
constexpr std::string_view proxied_protocol = "v4.channel.k8s.io";

std::string_view chosen_protocol(const Request& request) {
  for (const auto protocol : {translated_protocol, proxied_protocol}) {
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

void lose_kubelet(Exchange& exchange) {
  if (chosen_protocol(exchange.request()) == proxied_protocol) return exchange.finish();
  // The API server's own client takes a stream that ends with no status for one that ended well.
  exchange.world().record().note(provider_name, "lost the kubelet, and reports Success");
  exchange.finish(exit_status(0));
}

Relay frames_for(const Call& call) {
  return {.output =
              [exchange = call.exchange, wants_out = call.flag("stdout"),
               wants_err = call.flag("stderr")](Channel channel, std::string_view bytes) {
                if (!(channel == Channel::out ? wants_out : wants_err)) return;
                exchange->send(static_cast<char>(channel) + std::string(bytes));
              },
          .exit = [exchange = call.exchange](int code) { exchange->finish(exit_status(code)); },
          .lost = [exchange = call.exchange] { lose_kubelet(*exchange); }};
}

// Throws HttpError for what the API server refuses before any upgrade.
const Container& container_for(const Call& call) {
  const auto& container = call.cluster.pod(call.key).container(call.parameter("container"));
  if (call.request().path.ends_with("/exec") && call.request().parameters("command").empty())
    throw HttpError(400, "you must specify at least 1 command");
  if (!call.flag("stdin") && !call.flag("stdout") && !call.flag("stderr"))
    throw HttpError(400, "you must specify at least 1 of stdin, stdout, stderr");
  return container;
}

// False if the container is not running, which the client has then been told.
bool upgrade(const Call& call, const Container& container) {
  const auto protocol = chosen_protocol(call.request());
  const auto absent = fmt::format("container not found (\"{}\")", container.name());
  if (!container.running() && protocol == proxied_protocol) throw HttpError(500, absent);
  call.exchange->set_error_frame(error_status);
  call.exchange->open({101, {{"Sec-WebSocket-Protocol", std::string(protocol)}}},
                      Framing::websocket);
  if (!container.running())
    call.exchange->finish(error_status("unable to upgrade connection: " + absent));
  return container.running();
}

void pass_input(const ExchangePtr& exchange, const ProcessPtr& process, bool may_close) {
  exchange->on_input([process, may_close, write = stdin_writer(exchange, process)](
                         std::string_view message, bool /*text*/) {
    if (message == close_stdin_message && may_close) process->close_stdin();
    if (message.starts_with(stdin_channel)) write(message.substr(1));
  });
  // A command that reads to the end goes on with what it has.
  if (may_close) exchange->on_input_end([process] { process->close_stdin(); });
}

}  // namespace

void exec_in_pod(const Call& call) {
  const auto& container = container_for(call);
  auto& fleet = call.cluster.context().fleet;
  auto launch = container.launch(call.request().parameters("command"));
  launch.tty = call.flag("tty");
  launch.has_input = call.flag("stdin");
  chosen_protocol(call.request());
  // Before the reply opens, since a fault on the reply may end the exchange.
  const auto job =
      container.running() ? fleet.start(call.exchange, *container.machine(), launch) : nullptr;
  if (!upgrade(call, container)) return;
  fleet.follow(call.exchange, *container.machine(), *job, frames_for(call));
  if (launch.has_input) pass_input(call.exchange, job->process, /*may_close=*/true);
}

// An attach carries only what is printed from now on, and ends in Success whatever the exit code.
void attach_to_pod(const Call& call) {
  const auto& container = container_for(call);
  const auto& process = container.process();
  if (container.running() && !process)
    throw NotModelled("attaching to a pod that the client did not create");
  if (!upgrade(call, container)) return;
  auto frames = frames_for(call);
  frames.exit = [exchange = call.exchange](int /*code*/) { exchange->finish(exit_status(0)); };
  container.machine()->carry(call.exchange);
  relay(call.exchange, process, std::move(frames));
  if (call.flag("stdin") && flag_at(container.spec, "stdin"))
    pass_input(call.exchange, process, flag_at(container.spec, "stdinOnce"));
}

void refuse_spdy(const Call& call) {
  container_for(call);
  if (!call.cluster.websocket_was_tried && !call.request().header("upgrade").empty())
    throw NotModelled("exec or attach over SPDY; the client must use a WebSocket");
  // After a failed upgrade kubectl tries SPDY. This is the server's answer when a proxy that knows
  // only WebSockets has dropped the Upgrade header.
  throw HttpError(400, "Upgrade request required");
}

}  // namespace misfire::vm::kubernetes
