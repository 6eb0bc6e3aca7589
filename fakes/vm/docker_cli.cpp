#include "fakes/vm/docker_cli.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/visit.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm {
namespace {

using docker::Container;
using docker::Daemon;

// Reads a command line from the front.
class Arguments {
 public:
  explicit Arguments(guest::Process& process)
      : process_(process),
        next_(process.arguments().begin() + 1),
        end_(process.arguments().end()) {}

  std::string take() { return next_ == end_ ? "" : *next_++; }
  Words rest() const { return {next_, end_}; }

  // Takes the leading options. Those in neither list are not modelled.
  std::map<std::string, std::string> options(const std::set<std::string_view>& flags,
                                             const std::set<std::string_view>& with_value) {
    std::map<std::string, std::string> given;
    while (next_ != end_ && next_->starts_with('-')) {
      const auto word = take();
      const auto name = word.substr(0, word.find('='));
      if (with_value.contains(name)) {
        given[name] = name == word ? take() : word.substr(name.size() + 1);
      } else if (flags.contains(word)) {
        given[word];
      } else {
        process_.not_modelled("the docker option " + name);
      }
    }
    return given;
  }

 private:
  guest::Process& process_;
  Words::const_iterator next_;
  Words::const_iterator end_;
};

Script failing(std::string message) {
  return {.output = {{Channel::err, std::move(message)}}, .exit = 1};
}

Script daemon_error(std::string_view message) {
  return failing(fmt::format("Error response from daemon: {}\n", message));
}

Script list(const Daemon& daemon, Arguments& arguments, bool compose) {
  const auto options = arguments.options({"-a", "--all", "-q", "--quiet", "-aq", "-qa"}, {});
  const auto has = [&](std::string_view letter, const char* name) {
    return options.contains(name) || std::ranges::any_of(options, [&](const auto& option) {
             return !option.first.starts_with("--") && contains(option.first, letter);
           });
  };
  const bool quiet = has("q", "--quiet");
  const auto services = arguments.rest();
  std::string out = quiet ? "" : "CONTAINER ID   IMAGE   STATUS   NAMES\n";
  for (const auto& container : daemon.containers()) {
    const auto& config = container->config;
    const auto& service = config.labels.at("com.docker.compose.service");
    if (!container->running() && !has("a", "--all")) continue;
    if (!services.empty() && std::ranges::find(services, service) == services.end()) continue;
    out += container->id.substr(0, compose && quiet ? 64 : 12);
    if (!quiet)
      out += fmt::format("   {}   {}   {}", config.image, container->running() ? "Up" : "Exited",
                         config.name);
    out += '\n';
  }
  return Script::printing(out);
}

Script logs(const Container& container, std::optional<std::int64_t> tail) {
  Script script;
  const auto& log = container.log;
  const auto first = tail && *tail >= 0 ? std::max<std::int64_t>(0, std::ssize(log) - *tail) : 0;
  std::for_each(log.begin() + first, log.end(), [&](const auto& entry) {
    script.output.push_back({entry.channel, entry.line});
  });

  return script;
}

guest::Task<int> print_all(guest::Process& process, Script script) {
  for (const auto& piece : script.output) {
    co_await process.write(process.descriptor(static_cast<int>(piece.channel)), piece.bytes);
  }
  co_return script.exit;
}

}  // namespace

bool is_docker_command(const Words& words) {
  return !words.empty() && (words[0] == "docker" || words[0] == "docker-compose");
}

guest::Task<int> docker_cli(Daemon& daemon, guest::Process& process) {
  if (daemon.down()) {
    return print_all(process, failing("Cannot connect to the Docker daemon at "
                                      "unix:///var/run/docker.sock. Is the docker daemon "
                                      "running?\n"));
  }
  Arguments arguments(process);
  const auto verb = process.arguments()[0].ends_with("docker") ? arguments.take() : "compose";
  if (verb == "ps") return print_all(process, list(daemon, arguments, false));
  if (verb == "compose") {
    arguments.options({}, {"-f", "--file", "-p", "--project-name", "--project-directory",
                           "--env-file", "--profile"});
    if (arguments.take() == "ps") return print_all(process, list(daemon, arguments, true));
  }
  if (verb != "exec" && verb != "logs") return guest::run_as_unmodelled(process);
  auto options = verb == "exec"
                     ? arguments.options({"-i"}, {"-u", "--user", "-w", "--workdir", "-e", "--env"})
                     : arguments.options({}, {"--tail", "-n"});
  const auto reference = arguments.take();
  const auto container = daemon.find(reference);
  if (!container) return print_all(process, daemon_error("No such container: " + reference));
  if (verb == "logs") {
    if (container->running()) mark_unsettled(process);
    return print_all(process, logs(*container, parse_integer(options["--tail"] + options["-n"])));
  }
  if (!container->running()) {
    return print_all(process,
                     daemon_error(fmt::format("Container {} is not running", container->id)));
  }
  const docker::ExecConfig config{.argv = arguments.rest(),
                                  .attach_stdin = options.contains("-i"),
                                  .environment = {options["-e"], options["--env"]},
                                  .user = options["-u"] + options["--user"],
                                  .working_directory = options["-w"] + options["--workdir"]};
  return attend(process,
                Process::start(container->guest, {.caller = &process}, container->launch(config)),
                config.attach_stdin);
}

}  // namespace misfire::vm
