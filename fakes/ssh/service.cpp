#include "fakes/ssh/service.hpp"

#include <algorithm>

#include "fakes/guest/walk.hpp"
#include "fakes/ssh/command.hpp"
#include "fakes/ssh/sftp.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::ssh {
namespace {

// Each of the scenario's names is a VM of its own.
std::string machine_name(const Request& request) {
  const auto host = request.header("host");
  return std::string(host.empty() ? provider_name : host);
}

guest::User user_of(const Request& request) {
  return guest::assume_user(request.header("user"));
}

// These would be taken for opaque programs, whose placeholder their clients cannot read.
void refuse_other_protocols(const Words& words) {
  if (words.size() < 2) return;
  const auto program = guest::base_name(words[0]);
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  if (program == "scp" && (has("-t") || has("-f")))
    throw NotModelled("the old protocol of scp; the client must use SFTP");
  if (program == "rsync" && has("--server")) throw NotModelled("rsync over SSH");
}

LaunchSpec launch_for(const Request& request) {
  const auto user = user_of(request);
  LaunchSpec launch{
      .argv = request.path == "shell" ? Words{"bash", "-l"} : Words{"bash", "-c", request.body},
      .folder = user.home,
      .environment = {{"USER", user.name}, {"LOGNAME", user.name}, {"SHELL", "/bin/bash"}},
      .user = user.name,
      .tty = std::ranges::count(request.headers, "terminal", &Fields::value_type::first) > 0,
      .has_input = true};
  launch.environment.insert(request.query.begin(), request.query.end());
  if (const auto type = request.header("terminal"); !type.empty())
    launch.environment["TERM"] = type;
  return launch;
}

}  // namespace

Route Service::route(const Request& request) {
  return request.path == "subsystem" ? route_subsystem(request) : route_command(request);
}

Route Service::route_command(const Request& request) {
  auto launch = launch_for(request);
  refuse_other_protocols(parse_command(launch.argv).words);
  auto route = fleet_.exec_route(machine_name(request), launch);
  route.serve = [this, launch = std::move(launch)](const ExchangePtr& channel) {
    if (auto* machine = reach(*channel)) serve_command(fleet_, *machine, launch, channel);
  };
  return route;
}

Route Service::route_subsystem(const Request& request) {
  if (request.body != "sftp") throw NotModelled("the SSH subsystem " + printable(request.body, 40));
  auto route = fleet_.route(operation::sftp, machine_name(request));
  route.serve = [this](const ExchangePtr& channel) {
    if (auto* machine = reach(*channel))
      serve_sftp({fleet_, *machine, unsaved_, user_of(channel->request())}, channel);
  };
  return route;
}

Machine* Service::reach(Exchange& channel) {
  auto& machine = fleet_.machine(machine_name(channel.request()));
  if (!machine.running()) {
    channel.drop(Cause::fault);
    return nullptr;
  }
  unsaved_.save();
  machine.guest.assume_account(user_of(channel.request()));
  return &machine;
}

}  // namespace misfire::vm::ssh
