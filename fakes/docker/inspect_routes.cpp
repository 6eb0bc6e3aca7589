// What the daemon says about containers: inspect and list.
#include <fmt/format.h>
#include <regex.h>

#include <algorithm>

#include "fakes/docker/descriptions.hpp"
#include "fakes/docker/routes.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::docker {
namespace {

using namespace std::chrono_literals;
using Filters = std::map<std::string, Words>;

std::string timestamp(WorldView& world, std::optional<Duration> moment) {
  return moment ? world.record().issue(rfc3339_nano(*moment)) : "0001-01-01T00:00:00Z";
}

Json or_null(const Words& words) {
  return words.empty() ? Json() : Json(words);
}

void observe_state(Exchange& exchange, const Container& container) {
  if (container.process) container.process->report_exit();
  exchange.observe({Source::Kind::state, container.command.text}, std::string(container.status()),
                   !container.running());
}

std::string status_text(WorldView& world, const Container& container) {
  if (container.removing) return "Removal In Progress";
  if (!container.process) return "Created";
  const auto since = container.running() ? container.process->started() : *container.finished;
  const auto age = age_of(world, since);
  return container.running() ? "Up " + age
                             : fmt::format("Exited ({}) {} ago", container.exit_code(), age);
}

bool is_among(std::string_view word, std::string_view words) {
  const auto all = split(words, ' ');
  return std::ranges::find(all, word) != all.end();
}

// Clients send each filter's values either as a list or as the keys of an object.
Filters read_filters(const Daemon& daemon, const Request& request) {
  Filters filters;
  const auto given = parse_object(request.parameter("filters"), "invalid filter");
  for (const auto& [name, values] : given.items()) {
    if (!values.is_object()) filters[name] = field<Words>(given, name.c_str());
    for (auto value = values.begin(); values.is_object() && value != values.end(); ++value) {
      filters[name].push_back(value.key());
    }
    check_filter(daemon, name, filters[name]);
    if (filters[name].empty()) filters.erase(name);
  }
  return filters;
}

bool regex_finds(const std::string& pattern, const std::string& text) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

// How many containers are newer.
std::ptrdiff_t rank(const Daemon& daemon, std::string_view reference) {
  const auto& all = daemon.containers();
  return std::ranges::find(all, daemon.find(reference)) - all.begin();
}

// The daemon quotes an argument with a space in it.
std::string command_line(const Words& argv) {
  auto line = argv.front();
  for (auto word = argv.begin() + 1; word != argv.end(); ++word) {
    line += contains(*word, " ") ? " '" + *word + "'" : ' ' + *word;
  }
  return line;
}

Json config_of(const Container& container) {
  const auto& config = container.config;
  const auto command = config.argv.begin() + static_cast<long>(config.entrypoint_size);
  return {{"Hostname", container.id.substr(0, 12)},
          {"User", config.user},
          {"Tty", config.tty},
          {"OpenStdin", config.open_stdin},
          {"StdinOnce", config.stdin_once},
          {"Env", or_null(config.environment)},
          {"Entrypoint", or_null(Words(config.argv.begin(), command))},
          {"Cmd", or_null(Words(command, config.argv.end()))},
          {"Image", config.image},
          {"WorkingDir", config.working_directory},
          {"Labels", config.labels}};
}

}  // namespace

std::string age_of(WorldView& world, Duration since) {
  const auto seconds = static_cast<std::size_t>((world.now() - since) / 1s);
  return world.record().issue(seconds == 0     ? "Less than a second"
                              : seconds < 60   ? counted(seconds, "second")
                              : seconds < 120  ? "About a minute"
                              : seconds < 3600 ? counted(seconds / 60, "minute")
                              : seconds < 5400 ? "About an hour"
                                               : counted((seconds + 1800) / 3600, "hour"));
}

void check_filter(const Daemon& daemon, const std::string& name, const Words& values) {
  if (is_among(name, "expose isolation is-task network publish volume")) {
    throw NotModelled("the filter " + name);
  }
  if (!is_among(name, "ancestor before exited health id label name since status")) {
    throw HttpError(400, fmt::format("Invalid filter '{}'", name));
  }
  for (const auto& value : values) {
    if (name == "exited") go_integer(value);
    if (name == "status" &&
        !is_among(value, "created dead exited paused removing restarting running")) {
      throw HttpError(400, fmt::format("Invalid filter 'status={}'", value));
    }
    if (name == "health" && !is_among(value, "healthy none starting unhealthy")) {
      throw HttpError(400, "Unrecognised filter value for health: " + value);
    }
    if ((name == "before" || name == "since") && !daemon.find(value)) {
      throw HttpError(500, "no such container " + value);
    }
  }
}

bool passes_filter(Daemon& daemon, const Container& container, const std::string& filter,
                   const Words& values) {
  const auto& config = container.config;
  if (filter == "label") {
    return std::ranges::all_of(values, [&](const std::string& wanted) {
      const auto label = config.labels.find(wanted.substr(0, wanted.find('=')));
      return label != config.labels.end() &&
             (wanted == label->first || wanted == label->first + '=' + label->second);
    });
  }
  return std::ranges::any_of(values, [&](const std::string& wanted) {
    if (filter == "status") return wanted == container.status();
    if (filter == "id") return container.id.starts_with(wanted);
    if (filter == "health") return wanted == "none";
    if (filter == "ancestor") return daemon.images().descends_from(*config.made_from, wanted);
    if (filter == "before") return rank(daemon, container.id) > rank(daemon, wanted);
    if (filter == "since") return rank(daemon, container.id) < rank(daemon, wanted);
    if (filter == "exited") {
      return container.process && !container.running() &&
             container.exit_code() == go_integer(wanted);
    }
    return regex_finds(wanted, config.name) || regex_finds(wanted, '/' + config.name);
  });
}

Json summary_of(WorldView& world, Daemon& /*daemon*/, const Container& container) {
  const auto& config = container.config;
  const auto created = (run_epoch + container.created) / 1s;
  world.record().issue(std::to_string(created));
  return {{"Id", container.id},
          {"Names", {'/' + config.name}},
          {"Image", config.image},
          {"ImageID", config.made_from->id},
          {"Command", command_line(config.argv)},
          {"Created", created},
          {"Ports", Json::array()},
          {"Labels", config.labels},
          {"State", container.status()},
          {"Status", status_text(world, container)},
          {"HostConfig", {{"NetworkMode", "default"}}},
          {"NetworkSettings", {{"Networks", Json::object()}}},
          {"Mounts", Json::array()}};
}

Json details_of(WorldView& world, Daemon& daemon, const Container& container) {
  const auto& config = container.config;
  const auto& process = container.process;
  const Json state{
      {"Status", container.status()},
      {"Running", container.running()},
      {"Paused", false},
      {"Restarting", false},
      {"OOMKilled", false},
      {"Dead", false},
      {"Pid", container.running() ? process->pid() : 0},
      {"ExitCode", container.exit_code()},
      {"Error", container.error},
      {"StartedAt", timestamp(world, process ? std::optional(process->started()) : std::nullopt)},
      {"FinishedAt", timestamp(world, container.finished)}};
  return {{"Id", container.id},
          {"Name", '/' + config.name},
          {"Created", timestamp(world, container.created)},
          {"Path", config.argv.front()},
          {"Args", Words(config.argv.begin() + 1, config.argv.end())},
          {"Image", config.made_from->id},
          {"State", state},
          {"RestartCount", 0},
          {"ExecIDs", or_null(daemon.exec_ids(container))},
          {"Config", config_of(container)},
          {"HostConfig",
           {{"AutoRemove", config.auto_remove},
            {"LogConfig", {{"Type", "json-file"}, {"Config", Json::object()}}}}},
          {"Mounts", Json::array()},
          {"NetworkSettings",
           {{"IPAddress", ""}, {"Ports", Json::object()}, {"Networks", Json::object()}}}};
}

void inspect_container(const Context& context) {
  context.daemon.images().note_container_name(context.id);
  const auto container = context.daemon.get(context.id);
  observe_state(*context.exchange, *container);
  const auto body = details_of(context.exchange->world(), context.daemon, *container);
  context.exchange->reply(json_reply(200, body), Framing::chunked);
}

void list_containers(const Context& context) {
  const auto filters = read_filters(context.daemon, context.request);
  if (context.flag("size")) throw NotModelled("the sizes of containers");
  const auto most = context.request.parameter("limit");
  const auto limit = most.empty() ? 0 : go_integer(most);
  const bool all = context.flag("all") || filters.contains("status") || limit > 0;
  auto list = Json::array();
  for (const auto& container : context.daemon.containers()) {
    const auto accepts = [&](const auto& filter) {
      return passes_filter(context.daemon, *container, filter.first, filter.second);
    };
    if (!std::ranges::all_of(filters, accepts)) continue;
    if (limit > 0 && std::ssize(list) >= limit) break;
    observe_state(*context.exchange, *container);
    if (!all && !container->running()) continue;
    list.push_back(summary_of(context.exchange->world(), context.daemon, *container));
  }
  send(*context.exchange, json_reply(200, list));
}

}  // namespace misfire::docker
