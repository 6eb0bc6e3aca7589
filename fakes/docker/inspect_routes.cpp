// What the daemon says about containers: inspect and list.
#include <fmt/format.h>
#include <regex.h>

#include <algorithm>

#include "fakes/docker/routes.hpp"
#include "harness/text/strings.hpp"
#include "harness/text/time.hpp"
#include "harness/wire/world.hpp"

namespace misfire::docker {
namespace {

using namespace std::chrono_literals;
using Filters = std::map<std::string, Words>;

std::string timestamp(World& world, std::optional<Duration> moment) {
  return moment ? world.issue(rfc3339_nano(*moment)) : "0001-01-01T00:00:00Z";
}

std::string image_id(const Container& container) {
  return "sha256:" + Random(0, container.config.image).text(64);
}

void observe_state(Exchange& exchange, const Container& container) {
  if (container.process) container.process->report_exit();
  exchange.observe("state of " + container.command.text, std::string(container.status()),
                   !container.running());
}

std::string status_text(World& world, const Container& container) {
  if (!container.process) return "Created";
  const auto since = container.running() ? container.process->started() : *container.finished;
  const auto seconds = static_cast<std::size_t>((world.now() - since) / 1s);
  const auto age = world.issue(seconds == 0     ? "Less than a second"
                               : seconds < 60   ? counted(seconds, "second")
                               : seconds < 120  ? "About a minute"
                               : seconds < 3600 ? counted(seconds / 60, "minute")
                                                : counted(seconds / 3600, "hour"));
  return container.running() ? "Up " + age
                             : fmt::format("Exited ({}) {} ago", container.exit_code(), age);
}

// Clients send each filter's values either as a list or as the keys of an object.
Filters read_filters(const Request& request) {
  Filters filters;
  const auto given = parse_object(request.parameter("filters"), "invalid filter");
  for (const auto& [name, values] : given.items()) {
    if (name != "label" && name != "name" && name != "id" && name != "status") {
      throw NotModelled("the filter " + name);
    }
    if (!values.is_object()) filters[name] = field<Words>(given, name.c_str());
    for (auto value = values.begin(); values.is_object() && value != values.end(); ++value) {
      filters[name].push_back(value.key());
    }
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

bool passes(const Container& container, const std::string& filter, const Words& values) {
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
    return regex_finds(wanted, config.name) || regex_finds(wanted, '/' + config.name);
  });
}

Json summary(World& world, const Container& container) {
  const auto& config = container.config;
  const auto created = (run_epoch + container.created) / 1s;
  world.issue(std::to_string(created));
  return {{"Id", container.id},
          {"Names", {'/' + config.name}},
          {"Image", config.image},
          {"ImageID", image_id(container)},
          {"Command", fmt::format("{}", fmt::join(config.argv, " "))},
          {"Created", created},
          {"Ports", Json::array()},
          {"Labels", config.labels},
          {"State", container.status()},
          {"Status", status_text(world, container)},
          {"HostConfig", {{"NetworkMode", "default"}}},
          {"NetworkSettings", {{"Networks", Json::object()}}},
          {"Mounts", Json::array()}};
}

}  // namespace

void inspect_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  auto& world = context.exchange->world();
  const auto& config = container->config;
  const auto& process = container->process;
  observe_state(*context.exchange, *container);
  const Json state{
      {"Status", container->status()},
      {"Running", container->running()},
      {"Paused", false},
      {"Restarting", false},
      {"OOMKilled", false},
      {"Dead", false},
      {"Pid", container->running() ? process->pid() : 0},
      {"ExitCode", container->exit_code()},
      {"Error", ""},
      {"StartedAt", timestamp(world, process ? std::optional(process->started()) : std::nullopt)},
      {"FinishedAt", timestamp(world, container->finished)}};
  const Json body{{"Id", container->id},
                  {"Name", '/' + config.name},
                  {"Created", timestamp(world, container->created)},
                  {"Path", config.argv.front()},
                  {"Args", Words(config.argv.begin() + 1, config.argv.end())},
                  {"Image", image_id(*container)},
                  {"State", state},
                  {"RestartCount", 0},
                  {"ExecIDs", nullptr},
                  {"Config",
                   {{"Tty", false},
                    {"OpenStdin", config.open_stdin},
                    {"Cmd", config.argv},
                    {"Image", config.image},
                    {"Labels", config.labels}}},
                  {"HostConfig",
                   {{"AutoRemove", config.auto_remove},
                    {"LogConfig", {{"Type", "json-file"}, {"Config", Json::object()}}}}},
                  {"Mounts", Json::array()},
                  {"NetworkSettings", {{"Networks", Json::object()}}}};
  context.exchange->reply(json_reply(200, body), Framing::chunked);
}

void list_containers(const Context& context) {
  const auto filters = read_filters(context.request);
  const auto limit = parse_integer(context.request.parameter("limit")).value_or(0);
  const bool all = context.flag("all") || filters.contains("status") || limit > 0;
  auto list = Json::array();
  for (const auto& container : context.daemon.containers()) {
    const auto accepts = [&](const auto& filter) {
      return passes(*container, filter.first, filter.second);
    };
    if (!std::ranges::all_of(filters, accepts)) continue;
    if (limit > 0 && std::ssize(list) >= limit) break;
    observe_state(*context.exchange, *container);
    if (all || container->running()) list.push_back(summary(context.exchange->world(), *container));
  }
  send(*context.exchange, json_reply(200, list));
}

}  // namespace misfire::docker
