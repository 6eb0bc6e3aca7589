// The verbs that make and change containers: pull, create, run, start, stop, restart, kill, rm,
// wait.
#include <algorithm>

#include "fakes/guest/visit.hpp"
#include "fakes/machine/docker_cli/verbs.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::vm::cli {
namespace {

using namespace std::chrono_literals;

// Gives what the pull prints.
Task<std::string> fetch_image(Session& session, docker::ImageName image) {
  auto& store = session.daemon.images();
  const bool missing = !store.is_up_to_date(image);
  if (missing) {
    co_await session.call.flush();
    co_await session.call.process.sleep(1s);
    session.need_daemon();
  }
  store.pull(image);
  co_return fmt::format("{}: Pulling from {}{}\nDigest: {}\nStatus: {} for {}\n", image.tag,
                        contains(image.repository, "/") ? "" : "library/", image.repository,
                        image.digest(), missing ? "Downloaded newer image" : "Image is up to date",
                        image.text());
}

docker::ContainerConfig parse_container(Session& session) {
  // Options from -p on have nothing to act on. Mounts, health checks and restart policies would.
  session.parse(
      "d|detach rm i|interactive t|tty init name= e|env= u|user= w|workdir= l|label= entrypoint= "
      "p|publish= network|net= add-host= m|memory= cpus= shm-size= pids-limit= ulimit= platform= "
      "cap-add= cap-drop= security-opt= privileged gpus= q|quiet",
      OptionOrder::before_operands);
  session.need_operands(1);
  const auto& call = session.call;
  docker::ContainerConfig config{call.value("name").value_or(""), call.operands[0]};
  if (const auto entrypoint = call.value("entrypoint").value_or(""); !entrypoint.empty()) {
    config.argv = {entrypoint};
  }
  config.entrypoint_size = config.argv.size();
  config.argv.insert(config.argv.end(), call.operands.begin() + 1, call.operands.end());
  for (const auto& label : call.values("l")) {
    const auto equals = std::min(label.find('='), label.size());
    config.labels[label.substr(0, equals)] = label.substr(std::min(equals + 1, label.size()));
  }
  config.auto_remove = call.has("rm");
  config.open_stdin = call.has("i");
  const bool attached = session.verb == "run" && !call.has("d");
  config.tty = call.has("t") && (!attached || needs_terminal(session, config.open_stdin));
  config.init = call.has("init");
  config.environment = passed_variables(session);
  config.user = call.value("u").value_or("");
  config.working_directory = call.value("w").value_or("");
  return config;
}

Task<ContainerPtr> create_container(Session& session) {
  auto config = parse_container(session);
  if (!session.daemon.images().find(config.image)) {
    const auto image = docker::ImageName::parse(config.image);
    session.call.print_error(fmt::format("Unable to find image '{}' locally\n", image.text()));
    const auto progress = co_await fetch_image(session, image);
    session.call.print_error(progress);
  }
  co_await session.call.flush();
  session.call.process.step(100);  // A container is far more work than a process.
  co_return session.daemon.create(std::move(config));
}

void start_container(Session& session, const ContainerPtr& container) {
  session.daemon.start(container, [&](LaunchSpec launch) {
    return Process::start(container->guest, {.caller = &session.call.process}, std::move(launch));
  });
}

Duration grace_for(Session& session, const docker::Container& container) {
  const auto given = session.call.value("t");
  if (!given) return container.config.stop_grace;
  const auto seconds = parse_integer(*given);
  if (!seconds) session.fail(fmt::format("invalid argument \"{}\" for \"-t\" flag", *given), 125);
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, -1, INT32_MAX));
}

void kill_container(Session& session, const ContainerPtr& container) {
  const auto name = session.call.value("signal").value_or("KILL");
  const auto signal = guest::parse_signal(name).value_or(0);
  if (signal == 0) throw HttpError(400, "Invalid signal: " + name);
  if (!container->running()) {
    throw HttpError(409, fmt::format("Cannot kill container: {}: Container {} is not running",
                                     container->config.name, container->id));
  }
  session.daemon.signal(container, static_cast<Signal>(signal), Cause::client);
}

}  // namespace

Task<> pull(Session& session) {
  session.parse("q|quiet platform=");
  session.need_operands(1);
  auto& call = session.call;
  const auto image = docker::ImageName::parse(call.operands[0]);
  co_await session.begin_change();
  const auto progress = co_await fetch_image(session, image);
  if (!call.has("q")) call.print(progress);
  const auto first = image.repository.substr(0, image.repository.find('/'));
  const auto* registry = first == image.repository                        ? "docker.io/library/"
                         : first.find_first_of(".:") == std::string::npos ? "docker.io/"
                                                                          : "";
  call.print_line(registry + image.text());
}

Task<> create(Session& session) {
  const auto container = co_await create_container(session);
  session.call.print_line(container->id);
}

Task<> run(Session& session) {
  auto& call = session.call;
  const auto container = co_await create_container(session);
  if (call.has("d")) call.print_line(container->id);
  start_container(session, container);
  if (call.has("d")) co_return;
  // The docker CLI passes these signals on, and waits for the container to act on them.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    call.process.set_on_signal(signal, guest::OnSignal::handle);
  }
  call.status = co_await attend(call.process, container->process, call.has("i"));
  if (container->config.auto_remove) session.daemon.remove(container, true);
}

Task<> wait(Session& session) {
  session.parse("");
  session.need_operands(1);
  for (const auto& name : session.call.operands) {
    const auto container = session.daemon.get(name);
    co_await session.wait_for_exit(container);
    session.call.print_line(std::to_string(container->exit_code()));
  }
}

Task<> change(Session& session, ContainerPtr container, std::string_view action) {
  if (action == "kill") co_return kill_container(session, container);
  if (action == "rm") co_return session.daemon.remove(container, session.call.has("f"));
  if (action != "start" && container->running()) {
    container->restarting = action == "restart";
    session.daemon.stop(container, grace_for(session, *container), Cause::client);
    co_await session.wait_for_exit(container);
    container->restarting = false;
  }
  if (action != "stop") start_container(session, container);
}

Task<> change_each(Session& session) {
  const auto& verb = session.verb;
  session.parse(verb == "start"  ? ""
                : verb == "kill" ? "signal|s="
                : verb == "rm"   ? "f|force v|volumes"
                                 : "t|time|timeout=");
  session.need_operands(1);
  co_await session.begin_change();
  for (const auto& name : session.call.operands) {
    try {
      const auto container = session.daemon.get(name);
      co_await change(session, container, verb);
      session.call.print_line(name);
    } catch (const HttpError& error) {
      const int before = session.call.status;
      session.report(error);
      if (error.status() == 404 && session.call.has("f")) session.call.status = before;
    }
  }
}

}  // namespace misfire::vm::cli
