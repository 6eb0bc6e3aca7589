#include "fakes/docker/daemon.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::docker {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_log_line = 16384;
constexpr std::size_t short_id_length = 12;
constexpr Duration removal_time = 10ms;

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

// The image of a bare system starts a shell.
bool starts_a_shell(std::string_view image) {
  image.remove_prefix(image.rfind('/') + 1);
  static const auto systems = split("alpine busybox debian fedora ubuntu", ' ');
  return std::ranges::count(systems, image.substr(0, image.find(':'))) > 0;
}

ContainerConfig config_for(const ContainerSpec& seed) {
  ContainerConfig config{seed.name, seed.image, seed.command, seed.labels};
  config.labels.emplace(service_label, service_of(seed));
  config.restarts = seed.restarts;
  return config;
}

}  // namespace

std::optional<std::string> runtime_complaint(const Guest& guest, const LaunchSpec& launch) {
  const auto error = guest.why_it_cannot_start(launch);
  if (error == 0) return std::nullopt;
  const auto& program = launch.argv.front();
  const auto reason = error != ENOENT          ? "permission denied"
                      : contains(program, "/") ? "stat " + program + ": no such file or directory"
                                               : "executable file not found in $PATH";
  return fmt::format("unable to start container process: exec: \"{}\": {}: unknown", program,
                     reason);
}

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

LaunchSpec Container::launch() const {
  auto main = launch({config.argv, config.open_stdin, true, true, config.tty});
  main.is_init = !config.init;
  if (config.argv.front() != image_command) return main;
  main.script = guest.image_script();
  if (main.script) main.script->command = command.text;
  if (!main.script && config.open_stdin && starts_a_shell(config.made_from->base))
    main.argv = {"sh"};
  return main;
}

LaunchSpec Container::launch(const ExecConfig& exec) const {
  LaunchSpec wanted{
      .argv = exec.argv,
      .folder = exec.working_directory.empty() ? config.working_directory : exec.working_directory,
      .user = exec.user.empty() ? config.user : exec.user,
      .tty = exec.tty,
      .has_input = exec.attach_stdin};
  wanted.add_variables(config.environment);
  wanted.add_variables(exec.environment);
  return wanted;
}

std::optional<int> Exec::exit_code() const {
  if (abandoned || failed_to_start) return 126;
  if (!process || process->running()) return std::nullopt;
  return broken_streams.empty() ? process->exit_code() : 126;
}

Daemon::Daemon(WorldView& world, const Spec& spec, std::string_view provider)
    : world_(world),
      spec_(spec),
      provider_(provider),
      random_(world.seed(), provider),
      images_(world, spec, provider) {
  for (const auto& seed : spec.containers) {
    const auto container = add(config_for(seed), &seed.files, world.conditions().start - 1h);
    container->resource =
        world.record().created(provider_, "container", seed.name, /*seeded=*/true);
    if (!world.conditions().no_data) on_output(*container, Channel::out, seed.logs);
    if (seed.running) run_unasked(container);
  }
}

std::string Daemon::new_id() {
  auto id = world_.record().issue(random_.text(64));
  world_.record().issue(id.substr(0, short_id_length));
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

ContainerPtr Daemon::add(ContainerConfig config, const FileSpecs* files, Duration created) {
  auto id = new_id();
  if (!config.made_from) config.made_from = images_.assume(config.image);
  auto guest = images_.boot(
      config.made_from,
      {provider_, config.name, id.substr(0, short_id_length), config.image, files, config.user});
  if (!config.working_directory.empty()) guest.assume_folder(config.working_directory, config.user);
  auto container =
      std::make_shared<Container>(std::move(id), std::move(config), std::move(guest), created);
  container->released = container->config.is_build_step;
  containers_.insert(containers_.begin(), container);
  return container;
}

ContainerPtr Daemon::create(ContainerConfig config) {
  if (!config.made_from) config.made_from = images_.get(config.image);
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
  if (config.argv.empty()) config.argv = {image_command};
  auto container = add(std::move(config), {}, world_.now());
  const auto name = world_.record().issue(container->config.name);
  if (!container->released)
    container->resource = world_.record().created(provider_, "container", name);
  return container;
}

ContainerPtr Daemon::recreate(const ContainerSpec& seed) {
  auto container = add(config_for(seed), &seed.files, world_.now());
  container->resource = world_.record().created(provider_, "container", seed.name);
  return container;
}

bool Daemon::start(const ContainerPtr& container, const Starter& starter) {
  if (container->running()) return false;
  auto launch = container->launch();
  if (container->removing) {
    throw HttpError(409, "container is marked for removal and cannot be started");
  }
  if (const auto complaint = runtime_complaint(container->guest, launch)) {
    container->error =
        "failed to create shim task: OCI runtime create failed: runc create failed: " + *complaint;
    container->notify(ContainerEvent::failed_to_start);
    if (container->config.auto_remove) forget(container);
    throw HttpError(400, container->error);
  }
  run(container, starter(std::move(launch)));
  return true;
}

void Daemon::run_unasked(const ContainerPtr& container) {
  run(container, Process::start(container->guest, {}, container->launch()));
}

void Daemon::run(const ContainerPtr& container, ProcessPtr process) {
  container->signalled_by = Cause::client;
  container->process = std::move(process);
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
    if (byte == '\n' || line.size() == longest_log_line) {
      add_to_log(container, channel, std::exchange(line, {}));
    }
  }
}

void Daemon::add_to_log(Container& container, Channel channel, std::string line) {
  // No two lines share a time, or a client could not resume with `since`.
  auto& log = container.log;
  const auto at = log.empty() ? world_.now() : std::max(world_.now(), log.back().at + 1ns);
  log.push_back({channel, std::move(line), at});
  container.notify(ContainerEvent::logged);
}

void Daemon::on_exit(const ContainerPtr& container) {
  for (auto& [channel, line] : std::exchange(container->unfinished_lines, {})) {
    if (!line.empty()) add_to_log(*container, channel, std::move(line));
  }
  container->finished = world_.now();
  container->guest.kill_all(container->signalled_by);
  std::erase_if(execs_, [&](const auto& entry) {
    return entry.second->container == container && !entry.second->process;
  });
  const bool goes = container->config.auto_remove && !container->restarting;
  container->removing = goes;
  container->notify(ContainerEvent::exited);
  if (!goes) return;
  // Usually one that was stopped is gone at once, and one that ended by itself lingers a moment.
  if (container->process->ended_by().has_value() != container->race_reversed)
    return forget(container);
  release(*container);
  world_.scheduler().after(removal_time, [this, container] { forget(container); });
}

void Daemon::signal(const ContainerPtr& container, Signal signal, Cause cause) {
  if (!container->running()) return;
  container->signalled_by = cause;
  container->process->signal(signal, cause);
}

void Daemon::stop(const ContainerPtr& container, Duration grace, Cause cause) {
  const auto process = container->process;
  signal(container, Signal::term, cause);
  if (!process->running() || grace < 0s) return;
  world_.scheduler().after(grace, [this, container, process, cause] {
    if (process->running()) signal(container, Signal::kill, cause);
  });
}

void Daemon::remove(const ContainerPtr& container, bool force) {
  if (container->running() && !force) {
    throw HttpError(
        409, fmt::format("You cannot remove a running container {}. Stop the container before "
                         "attempting removal or force remove",
                         container->id));
  }
  signal(container, Signal::kill, Cause::client);
  forget(container);
}

void Daemon::release(Container& container) {
  if (!std::exchange(container.released, true)) world_.record().removed(container.resource);
}

void Daemon::forget(const ContainerPtr& container) {
  if (std::erase(containers_, container) == 0) return;
  std::erase_if(execs_, [&](const auto& entry) { return entry.second->container == container; });
  container->removing = true;
  release(*container);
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

Words Daemon::exec_ids(const Container& container) const {
  Words ids;
  for (const auto& [id, exec] : execs_) {
    if (exec->container.get() == &container && !exec->exit_code()) ids.push_back(id);
  }
  return ids;
}

}  // namespace misfire::docker
