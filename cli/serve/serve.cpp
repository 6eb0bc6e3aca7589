// `misfire serve`: one thread polls the control socket and every world's sockets.
#include <fmt/format.h>
#include <sys/stat.h>

#include <list>

#include "cli/commands.hpp"
#include "cli/load.hpp"
#include "cli/serve/control.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/system/sockets.hpp"
#include "harness/codec/http.hpp"
#include "harness/report/terminal.hpp"
#include "scenarios/clients/builtins.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;

class ControlConnection {
 public:
  explicit ControlConnection(Descriptor socket) : socket_(std::move(socket)) {}

  pollfd descriptor() const {
    return {socket_.get(), static_cast<short>(output_.empty() ? POLLIN : POLLOUT), 0};
  }

  // Returns whether it is still open.
  bool pump(ControlApi& control) {
    if (output_.empty()) read(control);
    if (output_.empty()) return !ending_;
    const auto sent = send_some(socket_, output_);
    output_.erase(0, sent.value_or(0));
    return sent && (!ending_ || !output_.empty());
  }

 private:
  void read(ControlApi& control) {
    const auto received = receive_some(socket_, input_);
    ending_ = received == Received::end || received == Received::error;
    if (received != Received::bytes) return;
    try {
      while (const auto request = ending_ ? std::nullopt : parser_.parse(input_)) {
        ending_ = !request->keep_alive;
        queue(control.handle(*request));
      }
      if (parser_.take_continue()) output_ += "HTTP/1.1 100 Continue\r\n\r\n";
    } catch (const HttpError& error) {
      ending_ = true;
      queue(control_error(error.status(), error.what()));
    }
  }

  void queue(const Response& response) {
    output_ += serialize_head(response, Framing::sized, response.body.size()) + response.body;
  }

  Descriptor socket_;
  RequestParser parser_;
  std::string input_;
  std::string output_;
  bool ending_ = false;
};

Listener listen_at(const std::string& where) {
  if (const auto port = parse_integer(where); port && *port >= 0 && *port <= UINT16_MAX) {
    return Listener::on_loopback(static_cast<std::uint16_t>(*port));
  }
  if (!contains(where, "/") || contains(where, "://")) {
    throw InputError(
        fmt::format("--listen {}: expected a port, which is always on loopback, or a path such as "
                    "./misfire.sock",
                    printable(where)));
  }
  if (std::filesystem::exists(std::filesystem::symlink_status(where))) {
    throw InputError(
        fmt::format("--listen {}: that file exists; remove it if no server is using it", where));
  }
  const auto earlier = umask(0177);
  auto listener = Listener::at_path(std::filesystem::absolute(where).string());
  umask(earlier);
  return listener;
}

std::vector<std::string> hosts_of(const Listener& listener) {
  if (!listener.path().empty()) return {"localhost"};
  return {fmt::format("127.0.0.1:{}", listener.port()),
          fmt::format("localhost:{}", listener.port())};
}

void announce(const Listener& listener, ControlApi& control) {
  fmt::print("export MISFIRE_CONTROL_URL={}\n", shell_quoted(listener.url()));
  for (const auto& [name, value] : control.worlds().at("default").variables()) {
    fmt::print("export {}={}\n", name, shell_quoted(value));
  }
  fmt::print("# ready\n");
  std::fflush(stdout);
}

}  // namespace

int serve(const Options& options, const std::atomic<bool>& interrupted) {
  auto scenario =
      options.files.empty()
          ? parse_scenario("no scenario", Scenario().source, {}, surroundings_of(options))
          : load_scenario(options.files[0], clients::builtin_names(), surroundings_of(options));
  auto listener = listen_at(options.listen);
  ControlApi control(std::move(scenario), hosts_of(listener));
  announce(listener, control);

  std::list<ControlConnection> connections;
  std::vector<pollfd> descriptors;
  while (!interrupted) {
    connections.remove_if([&](ControlConnection& connection) { return !connection.pump(control); });
    descriptors.assign(1, {listener.descriptor(), POLLIN, 0});
    for (const auto& connection : connections) descriptors.push_back(connection.descriptor());
    Duration timeout = 250ms;
    for (auto& [id, world] : control.worlds()) {
      timeout = std::min(timeout, world.pump());
      world.bridge().add_descriptors(descriptors);
    }
    wait_for(descriptors, timeout);
    // An accept that finds nobody costs as much as one that does.
    if (descriptors[0].revents == 0) continue;
    while (auto socket = listener.accept()) connections.emplace_back(std::move(socket));
  }
  listener.close(/*remove_file=*/true);
  return exit_status::pass;
}

}  // namespace misfire
