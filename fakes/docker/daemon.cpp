#include "fakes/docker/daemon.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/text/strings.hpp"
#include "harness/wire/world.hpp"

namespace misfire::docker {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_log_line = 16384;
constexpr std::size_t short_id_length = 12;

void check_name(std::string_view name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  if (name.size() < 2 || name.find_first_not_of(allowed) != std::string_view::npos ||
      contains("_.-", name.substr(0, 1))) {
    throw HttpError(
        400, fmt::format("Invalid container name ({}), only [a-zA-Z0-9][a-zA-Z0-9_.-] are allowed",
                         name));
  }
}

}  // namespace

Container::Container(std::string id, ContainerConfig config, Guest guest, Duration created)
    : id(std::move(id)),
      config(std::move(config)),
      command(parse_command(this->config.argv)),
      guest(std::move(guest)),
      created(created) {}

void Container::notify(ContainerEvent event) {
  for (auto& listener : std::exchange(listeners, {})) {
    if (listener(*this, event)) listeners.push_back(std::move(listener));
  }
}

std::optional<int> Exec::exit_code() const {
  if (broken_pipe) return 126;
  if (!process || process->running()) return std::nullopt;
  return process->exit_code();
}

Daemon::Daemon(World& world, const WorldSpec& spec, std::string_view provider)
    : world_(world), spec_(spec), provider_(provider), random_(world.seed(), provider) {
  for (const auto& seed : spec.containers) {
    ContainerConfig config{seed.name, seed.image, seed.command, seed.labels};
    config.labels.emplace("com.docker.compose.service",
                          seed.service.empty() ? seed.name : seed.service);
    config.restarts = seed.restarts;
    const auto container = add(std::move(config), seed.files, -1h);
    on_output(*container, Channel::out, seed.logs);
    if (seed.running) run(container, {});
  }
}

std::string Daemon::new_id() {
  auto id = world_.issue(random_.text(64));
  world_.issue(id.substr(0, short_id_length));
  return id;
}

ContainerPtr Daemon::find(std::string_view reference) const {
  if (reference.starts_with('/')) reference.remove_prefix(1);
  ContainerPtr by_prefix;
  for (const auto& container : containers_) {
    if (container->config.name == reference) return container;
    if (!reference.empty() && container->id.starts_with(reference)) by_prefix = container;
  }
  return by_prefix;
}

ContainerPtr Daemon::get(std::string_view reference) const {
  if (auto container = find(reference)) return container;
  throw HttpError(404, fmt::format("No such container: {}", reference));
}

ContainerPtr Daemon::add(ContainerConfig config, const FileSpecs& files, Duration created) {
  auto container = std::make_shared<Container>(new_id(), std::move(config),
                                               Guest(world_, spec_, provider_, files), created);
  containers_.insert(containers_.begin(), container);
  return container;
}

ContainerPtr Daemon::create(ContainerConfig config) {
  for (const auto& missing : spec_.missing_images) {
    if (!glob_matches(missing, config.image)) continue;
    throw HttpError(404, fmt::format("No such image: {}{}", config.image,
                                     contains(config.image, ":") ? "" : ":latest"));
  }
  if (config.name.starts_with('/')) config.name.erase(0, 1);
  if (config.name.empty()) config.name = "eager_" + random_.text(8, "bcdfghjklmnpqrstvwxz");
  check_name(config.name);
  if (const auto holder = find(config.name); holder && holder->config.name == config.name) {
    throw HttpError(
        409, fmt::format(
                 "Conflict. The container name \"/{}\" is already in use by container \"{}\". You "
                 "have to remove (or rename) that container to be able to reuse that name.",
                 config.name, holder->id));
  }
  // Every image exists, so every image has a command of its own.
  if (config.argv.empty()) config.argv = {"/entrypoint"};
  auto container = add(std::move(config), {}, world_.now());
  auto& resources = world_.ledger().resources;
  container->resource = resources.size();
  resources.push_back(
      {world_.stamp(), provider_, "container", world_.issue(container->config.name), {}});
  return container;
}

bool Daemon::start(const ContainerPtr& container) {
  if (container->running()) return false;
  run(container, provider_);
  return true;
}

void Daemon::run(const ContainerPtr& container, std::string_view recorded_as) {
  auto script = container->guest.script_for(container->command);
  // As pid 1, a program with no handler for SIGTERM does not get it.
  const auto& words = container->command.words;
  if (!words.empty() && (words[0] == "sleep" || words[0] == "cat")) script.ignores_term = true;
  if (script.copies_stdin && !container->config.open_stdin) script.takes = 0s;
  container->process = Process::start(world_, recorded_as, std::move(script));
  const std::weak_ptr weak = container;
  container->process->watch({[this, weak](Channel channel, std::string_view bytes) {
                               on_output(*weak.lock(), channel, bytes);
                             },
                             [this, weak] { on_exit(weak.lock()); }});
  container->notify(ContainerEvent::started);
}

void Daemon::on_output(Container& container, Channel channel, std::string_view bytes) {
  auto& line = container.unfinished_lines[channel];
  for (const char byte : bytes) {
    line += byte;
    if (byte != '\n' && line.size() < longest_log_line) continue;
    container.log.push_back({channel, std::exchange(line, {}), world_.now()});
    container.notify(ContainerEvent::logged);
  }
}

void Daemon::on_exit(const ContainerPtr& container) {
  for (auto& [channel, line] : std::exchange(container->unfinished_lines, {})) {
    if (line.empty()) continue;
    container->log.push_back({channel, std::move(line), world_.now()});
    container->notify(ContainerEvent::logged);
  }
  container->finished = world_.now();
  while (auto inside = exec_processes_.extract(container->id)) {
    inside.mapped()->signal(Signal::kill, down() ? Cause::fault : Cause::client);
  }
  std::erase_if(execs_, [&](const auto& entry) {
    return entry.second->container == container && !entry.second->process;
  });
  container->notify(ContainerEvent::exited);
  if (container->config.auto_remove) forget(container);
}

void Daemon::stop(const ContainerPtr& container, Duration grace, Cause cause) {
  const auto process = container->process;
  process->signal(Signal::term, cause);
  if (!process->running() || grace < 0s) return;
  world_.scheduler().after(grace, [process, cause] { process->signal(Signal::kill, cause); });
}

void Daemon::remove(const ContainerPtr& container, bool force) {
  if (container->running() && !force) {
    throw HttpError(
        409, fmt::format("You cannot remove a running container {}. Stop the container before "
                         "attempting removal or force remove",
                         container->id));
  }
  if (container->running()) container->process->signal(Signal::kill, Cause::client);
  forget(container);
}

void Daemon::forget(const ContainerPtr& container) {
  if (std::erase(containers_, container) == 0) return;
  std::erase_if(execs_, [&](const auto& entry) { return entry.second->container == container; });
  if (container->resource) {
    world_.ledger().resources[*container->resource].removed = world_.stamp();
  } else {
    world_.ledger().seeds_removed.push_back(container->config.name);
  }
  container->notify(ContainerEvent::removed);
}

ExecPtr Daemon::create_exec(const ContainerPtr& container, ExecConfig config) {
  if (config.argv.empty()) throw HttpError(400, "No exec command specified");
  if (!container->running())
    throw HttpError(409, fmt::format("Container {} is not running", container->id));
  auto command = parse_command(config.argv);
  auto exec =
      std::make_shared<Exec>(Exec{new_id(), container, std::move(config), std::move(command)});
  execs_.emplace(exec->id, exec);
  return exec;
}

ExecPtr Daemon::find_exec(std::string_view id) const {
  const auto found = execs_.find(id);
  return found == execs_.end() ? nullptr : found->second;
}

ExecPtr Daemon::get_exec(std::string_view id) const {
  if (auto exec = find_exec(id)) return exec;
  throw HttpError(404, fmt::format("No such exec instance: {}", id));
}

Script Daemon::exec_script(const Exec& exec) const {
  auto script = exec.container->guest.script_for(exec.command);
  if (script.copies_stdin && !exec.config.attach_stdin) script.takes = 0s;
  return script;
}

void Daemon::exec_started(Exec& exec, ProcessPtr process) {
  exec.process = process;
  exec_processes_.emplace(exec.container->id, std::move(process));
}

Duration Daemon::go_down(const Restart& restart) {
  down_since_ = world_.now();
  Duration slowest{};
  if (!restart.graceful || restart.live_restore) return slowest;
  for (const auto& container : std::vector(containers_)) {
    if (container->running()) stop(container, default_stop_grace, Cause::fault);
    if (container->running()) slowest = default_stop_grace;
  }
  return slowest;
}

void Daemon::come_up(const Restart& restart) {
  execs_.clear();
  const bool stopped_them = restart.graceful && !restart.live_restore;
  for (const auto& container : std::vector(containers_)) {
    const bool ended_unseen =
        !stopped_them && !container->running() && container->finished >= down_since_;
    if (ended_unseen) drop_output_since(*container, *down_since_);
    if (container->running() && (!restart.live_restore || container->config.auto_remove)) {
      container->process->signal(Signal::term, Cause::fault);
      container->process->signal(Signal::kill, Cause::fault);
    }
    if (container->config.auto_remove) {
      forget(container);
    } else if (container->config.restarts && container->process && !container->running()) {
      run(container, {});
    }
  }
  down_since_.reset();
}

void Daemon::drop_output_since(Container& container, Duration moment) {
  if (std::erase_if(container.log, [&](const LogEntry& entry) { return entry.at >= moment; }) > 0) {
    world_.ledger().hidden_losses.push_back(fmt::format(
        "Container {} exited while the daemon was down, so its last output is not in its log.",
        container.config.name));
  }
}

}  // namespace misfire::docker
