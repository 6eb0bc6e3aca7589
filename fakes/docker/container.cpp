// One container: its state, and what its commands are started with.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/daemon.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/programs.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

// The image of a bare system starts a shell.
bool starts_a_shell(std::string_view image) {
  image.remove_prefix(image.rfind('/') + 1);
  return is_among(image.substr(0, image.find(':')), "alpine busybox debian fedora ubuntu");
}

// A rule that gives only output leaves it open whether the command ends.
bool says_how_it_ends(const Script& script) {
  return script.takes != Duration::zero() || script.exit != 0 || !script.files.empty();
}

guest::Task<int> play_until_input_ends(guest::Process& process, guest::Program play) {
  const int code = co_await play(process);
  process.state().ends_at.reset();
  process.set_on_signal(SIGTERM, guest::OnSignal::handle);
  while (true) {
    const auto bytes = co_await process.read(process.descriptor(0));
    if (!bytes) co_return 128 + SIGTERM;
    if (bytes->empty()) co_return code;
  }
}

}  // namespace

std::optional<std::string> runtime_error_message(const Guest& guest, const LaunchSpec& launch) {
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

std::string_view Container::status() const {
  if (removing) return "removing";
  if (restart_due) return "restarting";
  return !process ? "created" : paused ? "paused" : running() ? "running" : "exited";
}

int Container::exit_code() const {
  if (!start_error) return process ? process->exit_code() : 0;
  const std::string_view why = start_error->what();
  if (!contains(why, "unable to start container process")) return 128;
  return contains(why, "permission denied") ? 126 : 127;
}

void Container::need_running() const {
  if (restart_due) {
    throw HttpError(
        409, fmt::format("Container {} is restarting, wait until the container is running", id));
  }
  if (running()) return;
  throw Reworded(409, fmt::format("Container {} is not running", id),
                 fmt::format("container {} is not running", id));
}

void Container::notify(ContainerEvent event) {
  for (auto& listener : std::exchange(listeners, {})) {
    if (listener(*this, event)) listeners.push_back(std::move(listener));
  }
}

void Container::on_exit(std::function<void()> action) {
  listeners.emplace_back([action = std::move(action)](Container&, ContainerEvent event) {
    if (event == ContainerEvent::exited) action();
    return event != ContainerEvent::exited;
  });
}

LaunchSpec Container::launch() const {
  auto main = launch({config.argv, config.open_stdin, true, true, config.tty});
  main.is_init = !config.init;
  if (config.argv.front() != image_command) return main;
  auto& kernel = guest.kernel();
  main.script = guest.image_script();
  if (main.script) main.script->command = command.text;
  const bool interactive = config.tty || config.open_stdin;
  if (!main.script && interactive && starts_a_shell(config.made_from->base)) {
    main.argv = {"sh"};
    return main;
  }
  const bool serves = config.tty || !config.bindings.empty();
  const bool has_known_end = main.script ? says_how_it_ends(*main.script)
                                         : guest::by_scenario(kernel, main.argv).has_value();
  if (has_known_end || !(serves || interactive)) return main;
  auto script =
      main.script ? *main.script : guest::unmodelled_script(kernel, image_command, main.argv);
  if (serves) {
    // Such a command only waits for work, so a second one is a leak, and not work done twice.
    script.takes.reset();
    script.side_effects = script.opaque = false;
    main.script = std::move(script);
    return main;
  }
  main.script.reset();
  guest.add_program(image_command, [play = guest::player_of(script)](guest::Process& self) {
    return play_until_input_ends(self, play);
  });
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
  if (failed_with) return failed_with;
  if (abandoned) return 126;
  if (!process || process->running()) return std::nullopt;
  return broken_streams.empty() ? process->exit_code() : 126;
}

}  // namespace misfire::docker
