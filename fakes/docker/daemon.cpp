#include "fakes/docker/daemon.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/docker/names.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::docker {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_log_line = 16384;
constexpr std::size_t short_id_length = 12;
constexpr Duration removal_time = 10ms;

Reworded runtime_error_of(const std::string& error_message) {
  const auto old =
      "failed to create shim task: OCI runtime create failed: runc create failed: " + error_message;
  return {400, old, "failed to create task for container: " + old};
}

}  // namespace

Daemon::Daemon(WorldView& world, const Spec& spec, std::string_view provider)
    : world_(world), spec_(spec), provider_(provider), images_(world, spec, provider) {
  images_.listener = [this](std::string_view action, const std::string& id, const std::string& name,
                            const Image& image) {
    auto attributes = field<Labels>(image.config, "Labels");
    attributes["name"] = name;
    events_.add("image", std::string(action), id, std::move(attributes));
  };
  add_seeds();
}

void Daemon::announce(const Container& container, std::string action, Labels attributes) {
  attributes.insert({{"image", container.config.image}, {"name", container.config.name}});
  attributes.insert(container.config.labels.begin(), container.config.labels.end());
  const auto tells_exit = [process = std::weak_ptr(container.process)] {
    if (const auto ended = process.lock()) ended->report_exit();
  };
  const bool is_an_end = action == "die";
  events_.add("container", std::move(action), container.id, std::move(attributes),
              is_an_end ? std::function<void()>(tells_exit) : nullptr);
}

// Each command has its own sequence. So one that is sent again changes no other's id, and the
// client then sees those others just as it did with no fault.
Random Daemon::random_for(std::string_view where, const Words& argv) {
  const auto purpose = fmt::format("{} {}", where, fmt::join(argv, " "));
  return {world_.seed() + draws_[purpose]++, purpose};
}

std::string Daemon::new_id(Random& random) {
  auto id = world_.record().issue(random.text(64));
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
  auto own = random_for(config.image, config.argv);
  auto id = new_id(own);
  auto host_name = config.host_name.empty() ? id.substr(0, short_id_length) : config.host_name;
  if (!config.made_from) config.made_from = images_.assume(config.image);
  auto guest = images_.boot(config.made_from, {provider_, config.name, std::move(host_name),
                                               config.image, files, config.user});
  auto misfit = volumes_.mount(id, guest, config);
  if (!config.working_directory.empty()) guest.assume_folder(config.working_directory, config.user);
  auto container =
      std::make_shared<Container>(std::move(id), std::move(config), std::move(guest), created);
  container->released = container->config.is_build_step;
  container->misfit_mount = std::move(misfit);
  container->takes_volumes = container->config.auto_remove;
  containers_.insert(containers_.begin(), container);
  announce(*container, "create");
  return container;
}

void Daemon::check_name(const std::string& name) const {
  if (name.size() < 2 || !is_plain_name(name)) {
    throw HttpError(
        400, fmt::format("Invalid container name ({}), only [a-zA-Z0-9][a-zA-Z0-9_.-] are allowed",
                         name));
  }
  if (const auto holder = find(name); holder && holder->config.name == name) {
    throw HttpError(
        409, fmt::format(
                 "Conflict. The container name \"/{}\" is already in use by container \"{}\". You "
                 "have to remove (or rename) that container to be able to reuse that name.",
                 name, holder->id));
  }
}

void Daemon::take_mounts_of_others(ContainerConfig& config) const {
  for (const auto& given : config.volumes_from) {
    const auto name = given.substr(0, given.find(':'));
    const auto other = find(name);
    if (!other) throw HttpError(400, "No such container: " + name);
    for (auto mount : other->config.mounts) {
      if (mount.type == MountPoint::Type::tmpfs) continue;
      mount.read_only = mount.read_only || given.ends_with(":ro");
      mount.copies = mount.needs_source = false;
      const auto own = std::ranges::find(config.mounts, mount.target, &MountPoint::target);
      if (own == config.mounts.end()) {
        config.mounts.push_back(std::move(mount));
      } else if (own->gives_way) {
        *own = std::move(mount);
      }
    }
  }
}

ContainerPtr Daemon::create(ContainerConfig config) {
  if (!config.made_from) config.made_from = images_.get(config.image);
  if (config.name.starts_with('/')) config.name.erase(0, 1);
  if (config.name.empty())
    config.name =
        "eager_" + random_for(config.image + " name", config.argv).text(8, "bcdfghjklmnpqrstvwxz");
  check_name(config.name);
  take_mounts_of_others(config);
  volumes_.prepare(config.mounts);
  if (config.argv.empty()) config.argv = {image_command};
  auto container = add(std::move(config), {}, world_.now());
  const auto name = world_.record().issue(container->config.name);
  if (!container->released)
    container->resource = world_.record().created(provider_, "container", name);
  return container;
}

void Daemon::rename(Container& container, std::string name) {
  if (name.empty()) throw HttpError(400, "Neither old nor new names may be empty");
  if (name.starts_with('/')) name.erase(0, 1);
  if (name == container.config.name)
    throw HttpError(400, "Renaming a container with the same name as its current name");
  try {
    check_name(name);
  } catch (const HttpError& error) {
    throw HttpError(error.status(), "Error when allocating new name: " +
                                        replace_all(error.what(), "name (", "name (/"));
  }
  const auto old = std::exchange(container.config.name, world_.record().issue(std::move(name)));
  announce(container, "rename", {{"oldName", '/' + old}});
}

bool Daemon::start(const ContainerPtr& container, const Starter& starter) {
  if (container->paused)
    throw HttpError(409, "cannot start a paused container, try unpause instead");
  if (container->active()) return false;
  auto launch = container->launch();
  if (container->removing) {
    throw HttpError(409, "container is marked for removal and cannot be started");
  }
  container->stopped_by_client = false;
  container->restart_count = 0;
  container->restart_delay = {};
  try {
    prepare(*container, launch);
  } catch (const HttpError&) {
    container->notify(ContainerEvent::failed_to_start);
    if (container->config.auto_remove) forget(container);
    throw;
  }
  run(container, starter(std::move(launch)));
  return true;
}

void Daemon::prepare(Container& container, LaunchSpec& launch) {
  if (auto& kernel = container.guest.kernel(); kernel.is_real())
    kernel.asked_limits() = limits_for_guest(container.config.given_host);
  auto& error = container.start_error;
  error.reset();
  try {
    plug_in(container, launch);
  } catch (const HttpError& refusal) {
    error.emplace(refusal, refusal);
  }
  if (!error && container.misfit_mount) {
    error = runtime_error_of(
        fmt::format("error mounting to rootfs at \"{}\": not a directory: unknown: Are you trying "
                    "to mount a directory onto a file (or vice-versa)?",
                    *container.misfit_mount));
  }
  if (const auto error_message =
          error ? std::nullopt : runtime_error_message(container.guest, launch))
    error = runtime_error_of(*error_message);
  if (!error) return volumes_.note_start(container.id, container.config);
  unplug(container);
  throw Reworded(*error);
}

void Daemon::run_unasked(const ContainerPtr& container, const ProcessOrigin& origin) {
  auto launch = container->launch();
  try {
    prepare(*container, launch);
  } catch (const HttpError&) {
    return;  // The container stays as it is, with the error in its state.
  }
  run(container, Process::start(container->guest, origin, std::move(launch)));
}

void Daemon::run(const ContainerPtr& container, ProcessPtr process) {
  container->signalled_by = Cause::client;
  container->process = std::move(process);
  const std::weak_ptr weak = container;
  container->process->watch({[this, weak](Channel channel, std::string_view bytes) {
                               on_output(*weak.lock(), channel, bytes);
                             },
                             [this, weak] { on_exit(weak.lock()); }});
  if (const auto& check = container->config.health_check; check && !container->health) {
    container->health =
        std::make_shared<Health>(world_, container->guest, *check, container->launch({check->argv}),
                                 [this, weak](std::string_view status) {
                                   announce(*weak.lock(), fmt::format("health_status: {}", status));
                                 });
  }
  if (container->health) container->health->start();
  announce(*container, "start");
  container->notify(ContainerEvent::started);
}

void Daemon::set_paused(Container& container, bool paused) {
  if (std::exchange(container.paused, paused) == paused) return;
  container.guest.kernel().freeze(paused);
  if (container.health) paused ? container.health->stop() : container.health->resume();
  announce(container, paused ? "pause" : "unpause");
}

void Daemon::on_output(Container& container, Channel channel, std::string_view bytes) {
  const auto log = std::bind_front(&Daemon::add_to_log, this, std::ref(container));
  container.log_splitter.write(channel, bytes, log, longest_log_line);
}

void Daemon::add_to_log(Container& container, Channel channel, std::string_view line) {
  container.log.add(channel, line, world_.now());
  container.notify(ContainerEvent::logged);
}

void Daemon::on_exit(const ContainerPtr& container) {
  container->log_splitter.finish(std::bind_front(&Daemon::add_to_log, this, std::ref(*container)));
  container->finished = world_.now();
  if (container->health) container->health->stop();
  container->guest.kill_all(container->signalled_by);
  unplug(*container);
  volumes_.note_stop(container->id, container->guest, container->config);
  const auto ran_for = (world_.now() - container->process->started()) / 1s;
  announce(*container, "die",
           {{"execDuration", std::to_string(ran_for)},
            {"exitCode", std::to_string(container->exit_code())}});
  plan_restart(container);
  std::erase_if(execs_, [&](const auto& entry) {
    return entry.second->container == container && !entry.second->process;
  });
  const bool goes = container->config.auto_remove && !container->restarting;
  container->removing = goes;
  container->notify(ContainerEvent::exited);
  if (!goes) return;
  // Normally one that was stopped is gone at once, and one that ended by itself lingers a moment.
  if (container->process->ended_by().has_value() != container->race_reversed)
    return forget(container);
  release(*container);
  world_.scheduler().after(removal_time, [this, container] { forget(container); });
}

void Daemon::signal(const ContainerPtr& container, Signal signal, Cause cause) {
  const bool means_to_stop =
      signal == Signal::kill || signal == container->config.stop_signal.value_or(signal);
  if (means_to_stop && cause == Cause::client && container->active()) {
    container->stopped_by_client = true;
    if (cancel_restart(*container)) container->notify(ContainerEvent::exited);
  }
  if (!container->running()) return;
  container->signalled_by = cause;
  announce(*container, "kill", {{"signal", std::to_string(static_cast<int>(signal))}});
  if (means_to_stop) set_paused(*container, false);
  container->process->signal(signal, cause);
}

void Daemon::stop(const ContainerPtr& container, Duration grace, Cause cause,
                  std::optional<Signal> first) {
  const auto process = container->process;
  if (cause == Cause::client) container->stopped_by_client = true;
  // Before all else that waits for the exit, so that it comes before a removal.
  container->listeners.emplace(container->listeners.begin(),
                               [this](Container& stopped, ContainerEvent event) {
                                 if (event == ContainerEvent::exited) announce(stopped, "stop");
                                 return event != ContainerEvent::exited;
                               });
  if (cancel_restart(*container)) return container->notify(ContainerEvent::exited);
  signal(container, first.value_or(container->config.stop_signal.value_or(Signal::term)), cause);
  if (!process->running() || grace < 0s) return;
  world_.scheduler().after(grace, [this, container, process, cause] {
    if (process->running()) signal(container, Signal::kill, cause);
  });
}

void Daemon::remove(const ContainerPtr& container, bool force, bool with_volumes) {
  if (container->active() && !force) {
    const auto state = container->status();
    throw Reworded(
        409,
        fmt::format("You cannot remove a {} container {}. {} the container before attempting "
                    "removal or force remove",
                    state, container->id, container->paused ? "Unpause and then stop" : "Stop"),
        fmt::format("cannot remove container \"/{}\": container is {}{}", container->config.name,
                    state,
                    container->paused ? " and must be unpaused first"
                                      : ": stop the container before removing or force remove"));
  }
  if (with_volumes) container->takes_volumes = true;
  signal(container, Signal::kill, Cause::client);
  forget(container);
}

void Daemon::release(Container& container) {
  if (!std::exchange(container.released, true)) world_.record().removed(container.resource);
  volumes_.release(container.id, container.config, container.takes_volumes);
}

void Daemon::forget(const ContainerPtr& container) {
  if (std::erase(containers_, container) == 0) return;
  std::erase_if(execs_, [&](const auto& entry) { return entry.second->container == container; });
  container->removing = true;
  cancel_restart(*container);
  release(*container);
  announce(*container, "destroy");
  container->notify(ContainerEvent::removed);
}

ExecPtr Daemon::create_exec(const ContainerPtr& container, ExecConfig config) {
  if (config.argv.empty()) throw HttpError(400, "No exec command specified");
  container->need_running();
  if (container->paused) {
    throw HttpError(409, fmt::format("Container {} is paused, unpause the container before exec",
                                     container->config.name));
  }
  auto command = parse_command(config.argv);
  auto own = random_for(container->id, config.argv);
  auto id = new_id(own);
  constexpr int lowest_pid = 10'000;
  const auto host_pid = lowest_pid + static_cast<int>(own.below(4'000'000));
  world_.record().issue(std::to_string(host_pid));
  auto exec = std::make_shared<Exec>(
      Exec{std::move(id), container, std::move(config), std::move(command), host_pid});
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

int Daemon::host_pid_of(int pid) const {
  for (const auto& [id, exec] : execs_) {
    if (exec->process && exec->process->pid() == pid) return exec->host_pid;
  }
  return pid;
}

Words Daemon::exec_ids(const Container& container) const {
  Words ids;
  for (const auto& [id, exec] : execs_) {
    if (exec->container.get() == &container && !exec->exit_code()) ids.push_back(id);
  }
  return ids;
}

}  // namespace misfire::docker
