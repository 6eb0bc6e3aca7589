#include "fakes/vm/docker_cli.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/strings.hpp"

namespace misfire::vm {
namespace {

using docker::Container;
using docker::Daemon;

// Reads a command line from the front.
class Arguments {
 public:
  explicit Arguments(const Words& words) : next_(words.begin() + 1), end_(words.end()) {}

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
        throw NotModelled("the docker option " + name + " in a VM; give the command a rule");
      }
    }
    return given;
  }

 private:
  Words::const_iterator next_;
  Words::const_iterator end_;
};

Script daemon_error(std::string_view message) {
  return Script::failing(fmt::format("Error response from daemon: {}\n", message));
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

Script exec(const Container& container, Words argv) {
  if (!container.running())
    return daemon_error(fmt::format("Container {} is not running", container.id));
  return container.guest.script_for(parse_command(std::move(argv)));
}

Script logs(const Container& container, std::optional<std::int64_t> tail) {
  Script script;
  const auto& log = container.log;
  const auto first = tail && *tail >= 0 ? std::max<std::int64_t>(0, std::ssize(log) - *tail) : 0;
  std::for_each(log.begin() + first, log.end(), [&](const auto& entry) {
    script.output.push_back({entry.channel, entry.line});
  });
  script.settled = !container.running();
  return script;
}

}  // namespace

bool is_docker_command(const Words& words) {
  return !words.empty() && (words[0] == "docker" || words[0] == "docker-compose");
}

std::optional<Script> docker_cli(const Daemon& daemon, const Words& words) {
  if (!is_docker_command(words)) return std::nullopt;
  if (daemon.down()) {
    return Script::failing(
        "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon "
        "running?\n");
  }
  Arguments arguments(words);
  const auto verb = words[0] == "docker" ? arguments.take() : "compose";
  if (verb == "ps") return list(daemon, arguments, false);
  if (verb == "compose") {
    arguments.options({}, {"-f", "--file", "-p", "--project-name", "--project-directory",
                           "--env-file", "--profile"});
    return arguments.take() == "ps" ? std::optional(list(daemon, arguments, true)) : std::nullopt;
  }
  if (verb != "exec" && verb != "logs") return std::nullopt;
  auto options = verb == "exec"
                     ? arguments.options({"-i"}, {"-u", "--user", "-w", "--workdir", "-e", "--env"})
                     : arguments.options({}, {"--tail", "-n"});
  const auto reference = arguments.take();
  const auto container = daemon.find(reference);
  if (!container) return daemon_error("No such container: " + reference);
  if (verb == "exec") return exec(*container, arguments.rest());
  return logs(*container, parse_integer(options["--tail"] + options["-n"]));
}

}  // namespace misfire::vm
