#include "fakes/vm/sprites.hpp"

#include "harness/wire/websocket.hpp"

namespace misfire::vm {
namespace {

constexpr char stdin_channel = 0;
constexpr char exit_channel = 3;
constexpr char stdin_end_channel = 4;

void serve_exec(Fleet& fleet, const ExchangePtr& exchange, const std::string& name,
                const Command& command) {
  exchange->open(websocket::accept(exchange->request()), Framing::websocket);
  const auto process = fleet.exec(
      exchange, name, command,
      {.output =
           [exchange](Channel channel, std::string_view bytes) {
             exchange->send(std::string(1, static_cast<char>(channel)).append(bytes));
           },
       .exit =
           [exchange](int code) {
             exchange->finish({exit_channel, static_cast<char>(code)});
           },
       // The exit code is one unsigned byte. Clients report -1 when the socket closes without it.
       .lost = [exchange] { exchange->finish(); }});
  if (exchange->request().parameter("stdin") != "true") return process->close_stdin();
  exchange->on_input([process](std::string_view message, bool text) {
    if (text) throw NotModelled("Sprites control messages");
    if (message.starts_with(stdin_channel)) process->write_stdin(message.substr(1));
    if (message.starts_with(stdin_end_channel)) process->close_stdin();
  });
}

}  // namespace

std::optional<Route> route_sprites(Fleet& fleet, const Request& request) {
  const auto name = match_path("v1/sprites/*/exec", request.segments);
  if (!name || !websocket::is_upgrade(request)) return std::nullopt;
  for (const char* option : {"tty", "detachable", "cc"}) {
    if (request.parameter(option) == "true")
      throw NotModelled(std::string("the Sprites option ") + option);
  }
  auto command = parse_command(request.parameters("cmd"));
  if (command.text.empty()) throw NotModelled("a Sprites exec with no command");
  auto route = fleet.exec_route(*name, command);
  route.serve = [&fleet, name = *name, command = std::move(command)](const ExchangePtr& exchange) {
    serve_exec(fleet, exchange, name, command);
  };
  return route;
}

}  // namespace misfire::vm
