#include "fakes/e2b/rpc.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/kit/rpc_frame.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::e2b {
namespace {

using namespace std::chrono_literals;

constexpr char message_flag = 0;
constexpr char end_flag = 2;

std::string envelope(char flag, const Json& message) {
  return RpcFrame{flag, to_wire(message)}.wire();
}

std::string end_with_error(const char* code, std::string_view message) {
  return envelope(end_flag, {{"error", {{"code", code}, {"message", message}}}});
}

Json read_message(const Method& method, const Request& request) {
  if (!contains(request.header("content-type"), "json")) {
    throw NotModelled("an envd request that is not JSON");
  }
  std::string_view text = request.body;
  if (method.streams) {
    const auto frame = RpcFrame::take(text);
    if (!frame || !text.empty()) throw HttpError(400, "protocol error: incomplete envelope");
    if (frame->flags != message_flag) throw NotModelled("a compressed envd request");
    text = frame->message;
  }
  return parse_object(text, "unmarshal message");
}

// Reads a header as a count of `unit`. Returns nothing if it is absent or zero.
std::optional<Duration> header_duration(const Request& request, const char* name, Duration unit) {
  if (request.header(name).empty()) return std::nullopt;
  const auto count = parse_integer(request.header(name));
  if (!count || *count < 0) throw HttpError(400, fmt::format("invalid {}", name));
  if (*count == 0) return std::nullopt;
  return std::min<std::int64_t>(*count, longest_duration / unit) * unit;
}

void send_head(Exchange& exchange) {
  exchange.open({200, {{"Content-Type", "application/connect+json"}}}, Framing::chunked);
}

// A streaming method reports even its first error inside a 200.
void refuse(const Method& method, Exchange& exchange, const HttpError& error) {
  const char* code = error.status() == 400   ? "invalid_argument"
                     : error.status() == 404 ? "not_found"
                     : error.status() == 409 ? "already_exists"
                                             : "internal";
  if (!method.streams) {
    return exchange.reply(
        json_response(error.status(), {{"code", code}, {"message", error.what()}}));
  }
  send_head(exchange);
  exchange.finish(end_with_error(code, error.what()));
}

}  // namespace

std::optional<Route> route_method(Service& service, std::string_view name,
                                  std::span<const Method> methods, Addresser address,
                                  const Request& request) {
  const auto& segments = request.segments;
  if (request.method != "POST" || segments.size() != 2 || segments[0] != name) return std::nullopt;
  const auto found = std::ranges::find(methods, segments[1], &Method::name);
  if (found == methods.end()) return std::nullopt;
  const auto& method = *found;
  Route route;
  try {
    route = address(service.fleet, method, request, read_message(method, request));
  } catch (const HttpError&) {
    // Serving it finds the same error, and reports it.
    route = service.fleet.route(method.operation, sandbox_of(request));
    route.lacks |= trait::input;
  }
  route.serve = [&service, &method](const ExchangePtr& exchange) {
    const auto& asked = exchange->request();
    auto& machine = reach(service.fleet, asked);
    try {
      method.serve({service, machine, exchange, asked, read_message(method, asked)});
    } catch (const HttpError& error) {
      refuse(method, *exchange, error);
    }
  };
  return route;
}

Timing::Timing(const Request& request)
    : deadline(header_duration(request, "connect-timeout-ms", 1ms)),
      keepalive(header_duration(request, "keepalive-ping-interval", 1s).value_or(90s)) {}

void open_stream(Exchange& exchange) {
  exchange.set_error_frame(
      [](std::string_view message) { return end_with_error("unavailable", message); });
  send_head(exchange);
}

void end_at_deadline(const ExchangePtr& exchange, const Timing& timing) {
  if (!timing.deadline) return;
  exchange->world().scheduler().after(*timing.deadline, [exchange] {
    exchange->finish(end_with_error("deadline_exceeded", "context deadline exceeded"));
  });
}

std::string stream_message(const Json& message) {
  return envelope(message_flag, message);
}

std::string stream_end() {
  return envelope(end_flag, Json::object());
}

}  // namespace misfire::vm::e2b
