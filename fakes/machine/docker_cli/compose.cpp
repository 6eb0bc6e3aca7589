// Compose. No Compose file is read: the project's services are the scenario's containers.
#include <algorithm>

#include "fakes/machine/docker_cli/verbs.hpp"

namespace misfire::vm::cli {
namespace {

bool is_wanted_service(const Words& wanted, const std::string& service) {
  return wanted.empty() || std::ranges::count(wanted, service) > 0;
}

// The Compose file may well have a service that the scenario does not.
void need_known_services(Session& session, const Words& services) {
  for (const auto& service : services) {
    const auto is_it = [&](const auto& seed) { return docker::service_of(seed) == service; };
    if (std::ranges::none_of(session.daemon.seeds(), is_it) &&
        containers_of(session.daemon, {service}).empty()) {
      session.call.not_modelled("service " + service);
    }
  }
}

Task<> change_aloud(Session& session, ContainerPtr container, std::string_view action) {
  static const std::map<std::string_view, std::pair<const char*, const char*>> words{
      {"start", {"Starting", "Started"}},
      {"restart", {"Restarting", "Started"}},
      {"stop", {"Stopping", "Stopped"}},
      {"kill", {"Killing", "Killed"}},
      {"rm", {"Removing", "Removed"}}};
  const auto line = " Container " + container->config.name + "  ";
  session.call.print_error(line + words.at(action).first + '\n');
  co_await change(session, std::move(container), action);
  session.call.print_error(line + words.at(action).second + '\n');
}

}  // namespace

Containers containers_of(const docker::Daemon& daemon, const Words& services) {
  auto containers = daemon.containers();
  std::erase_if(containers, [&](const ContainerPtr& container) {
    const auto service = container->config.labels.find(service_label);
    return service == container->config.labels.end() ||
           !is_wanted_service(services, service->second);
  });
  std::ranges::sort(containers, {}, [](const auto& container) { return container->config.name; });
  return containers;
}

Task<> compose_up(Session& session) {
  session.parse(
      "d|detach wait force-recreate t|timeout= build no-build pull= quiet-pull no-deps no-recreate "
      "remove-orphans wait-timeout= no-color");
  auto& call = session.call;
  need_known_services(session, call.operands);
  co_await session.begin_change();
  for (const auto& seed : session.daemon.seeds()) {
    if (!is_wanted_service(call.operands, docker::service_of(seed))) continue;
    auto container = session.daemon.find(seed.name);
    if (container && container->config.name != seed.name) container = nullptr;
    if (container && call.has("force-recreate")) {
      co_await change(session, container, "stop");
      session.daemon.remove(std::exchange(container, nullptr), true);
    }
    if (!container) {
      container = session.daemon.recreate(seed);
      call.print_error(
          fmt::format(" Container {0}  Creating\n Container {0}  Created\n", seed.name));
    }
    if (container->running()) {
      call.print_error(fmt::format(" Container {}  Running\n", seed.name));
    } else {
      co_await change_aloud(session, container, "start");
    }
  }
  if (call.has("d") || call.has("wait")) co_return;
  const auto containers = containers_of(session.daemon, call.operands);
  co_await print_logs(session, containers, true, true);
}

Task<> compose_change(Session& session) {
  const auto action = session.verb.substr(session.verb.find(' ') + 1);
  session.parse(action == "down"   ? "t|timeout= v|volumes remove-orphans"
                : action == "rm"   ? "f|force stop|s v|volumes"
                : action == "kill" ? "signal|s="
                                   : "t|timeout=");
  auto& call = session.call;
  if (action == "rm" && !call.has("f")) call.not_modelled("question before it removes");
  need_known_services(session, call.operands);
  co_await session.begin_change();
  const auto containers = containers_of(session.daemon, call.operands);
  for (const auto& container : containers) {
    const bool stops_first = action == "down" || call.has("stop");
    if (stops_first) co_await change_aloud(session, container, "stop");
    const bool needless =
        container->running() ? is_one_of(action, {"start", "rm"}) : action == "kill";
    const auto step = action == "down" ? "rm" : action;
    if (!needless) co_await change_aloud(session, container, step);
  }
}

Task<> compose_exec(Session& session) {
  session.parse("T|no-TTY|no-tty i|interactive t|tty d|detach e|env= u|user= w|workdir= privileged",
                OptionOrder::before_operands);
  session.need_operands(2);
  const Words service{session.call.operands[0]};
  need_known_services(session, service);
  const auto containers = containers_of(session.daemon, service);
  const auto running = std::ranges::find_if(containers, &docker::Container::running);
  if (running == containers.end())
    session.fail(fmt::format("service \"{}\" is not running", service[0]));
  // Compose asks for a terminal only if it has one itself.
  const auto& process = session.call.process;
  const bool terminal = !session.call.has("T") && process.is_terminal(process.descriptor(1));
  return exec_in(session, *running, true, terminal);
}

Task<> compose_logs(Session& session) {
  session.parse("n|tail= f|follow timestamps|t no-color no-log-prefix");
  auto& call = session.call;
  need_known_services(session, call.operands);
  return print_logs(session, containers_of(session.daemon, call.operands),
                    !call.has("no-log-prefix"), call.has("f"));
}

}  // namespace misfire::vm::cli
