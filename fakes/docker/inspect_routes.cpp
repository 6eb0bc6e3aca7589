// What the daemon says about containers: inspect, list, and what they have written.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/descriptions.hpp"
#include "fakes/docker/file_changes.hpp"
#include "fakes/docker/filters.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

void observe_state(Exchange& exchange, const Container& container) {
  if (container.process) container.process->report_exit();
  if (container.health) container.health->wake();
  exchange.observe({Source::Kind::state, container.command.text}, std::string(container.status()),
                   !container.active());
}

void add_sizes(Exchange& exchange, const Container& container, Json& shown) {
  const auto size = size_of_changes(exchange.world(), container);
  exchange.observe({Source::Kind::reply, "the size of " + container.command.text},
                   std::to_string(size), !container.active());
  shown["SizeRw"] = size;
  shown["SizeRootFs"] = container.config.made_from->size + size;
}

Json listed_container(const Context& context, const Container& container, bool with_sizes) {
  auto shown = summary_of(context.exchange->world(), context.daemon, container);
  if (!with_sizes) return shown;
  add_sizes(*context.exchange, container, shown);
  if (shown["SizeRw"] == 0) shown.erase("SizeRw");
  return shown;
}

// How many containers are newer.
std::ptrdiff_t rank(const Daemon& daemon, std::string_view reference) {
  const auto& all = daemon.containers();
  return std::ranges::find(all, daemon.find(reference)) - all.begin();
}

// `wanted` is FIRST[-LAST][/PROTOCOL].
bool is_in_range(const Port& port, std::string_view wanted) {
  const auto range = wanted.substr(0, wanted.find('/'));
  return port.protocol == (range == wanted ? "tcp" : wanted.substr(range.size() + 1)) &&
         port.number >= go_integer(range.substr(0, range.find('-'))) &&
         port.number <= go_integer(range.substr(range.find('-') + 1));
}

bool fits_filter(Daemon& daemon, const Container& container, const std::string& filter,
                 const std::string& wanted) {
  const auto& config = container.config;
  if (filter == "status") return wanted == container.status();
  if (filter == "id") return container.id.starts_with(wanted);
  if (filter == "health") return wanted == (container.health ? container.health->status() : "none");
  if (filter == "ancestor") return daemon.images().descends_from(*config.made_from, wanted);
  if (filter == "before") return rank(daemon, container.id) > rank(daemon, wanted);
  if (filter == "since") return rank(daemon, container.id) < rank(daemon, wanted);
  if (filter == "exited")
    return container.process && !container.active() && container.exit_code() == go_integer(wanted);
  if (filter == "volume") {
    return std::ranges::any_of(config.mounts, [&](const MountPoint& mount) {
      return mount.source == wanted || mount.target == wanted;
    });
  }
  if (filter == "network") {
    const auto network = daemon.networks().find(wanted);
    return std::ranges::any_of(config.networks, [&](const auto& entry) {
      return entry.first == wanted || (network && daemon.networks().find(entry.first) == network);
    });
  }
  if (filter == "expose") {
    return container.running() && std::ranges::any_of(config.exposed, [&](const Port& port) {
             return is_in_range(port, wanted);
           });
  }
  if (filter == "publish") {
    return std::ranges::any_of(container.published, [&](const PublishedPort& one) {
      return is_in_range({one.host_port, one.port.protocol}, wanted);
    });
  }
  return regex_finds(wanted, config.name) || regex_finds(wanted, '/' + config.name);
}

std::string wanted_label(const Filters& filters, const std::string& name) {
  const auto labels = filters.values.find("label");
  for (const auto& label : labels == filters.values.end() ? Words{} : labels->second) {
    if (label.starts_with(name + '=')) return label.substr(name.size() + 1);
  }
  return {};
}

}  // namespace

void check_filter(const Daemon& daemon, const std::string& name, const Words& values) {
  if (is_among(name, "isolation is-task")) throw NotModelled("the filter " + name);
  if (!is_among(name,
                "ancestor before exited expose health id label name network publish since status "
                "volume")) {
    refuse_filter(name);
  }
  for (const auto& value : values) {
    if (name == "exited" && !parse_integer(value)) {
      const auto why = fmt::format("strconv.Atoi: parsing \"{}\": invalid syntax", value);
      throw Reworded(HttpError(500, why),
                     HttpError(400, fmt::format("invalid filter 'exited={}': {}", value, why)));
    }
    if (name == "status" &&
        !is_among(value, "created dead exited paused removing restarting running")) {
      refuse_filter("status=" + value);
    }
    if (name == "health" && !is_among(value, "healthy none starting unhealthy")) {
      throw Reworded(400, "Unrecognised filter value for health: " + value,
                     "unrecognized filter value for health: " + value);
    }
    if ((name == "before" || name == "since") && !daemon.find(value)) {
      throw Reworded(HttpError(500, "no such container " + value),
                     HttpError(404, "No such container: " + value));
    }
  }
}

bool passes_filter(Daemon& daemon, const Container& container, const std::string& filter,
                   const Words& values) {
  if (filter == "label") return has_labels(container.config.labels, values);
  return std::ranges::any_of(values, [&](const std::string& wanted) {
    return fits_filter(daemon, container, filter, wanted);
  });
}

void inspect_container(const Context& context) {
  context.daemon.images().note_container_name(context.id);
  const auto container = context.daemon.get(context.id);
  observe_state(*context.exchange, *container);
  auto body = details_of(context.exchange->world(), context.daemon, *container, context.api);
  if (context.flag("size")) add_sizes(*context.exchange, *container, body);
  context.exchange->reply(json_reply(200, body), Framing::chunked);
}

void list_containers(const Context& context) {
  const auto filters = Filters::read(context.request);
  for (const auto& [name, values] : filters.values) check_filter(context.daemon, name, values);
  context.daemon.offer_project(wanted_label(filters, project_label),
                               wanted_label(filters, service_label));
  const auto most = context.request.parameter("limit");
  const auto limit = most.empty() ? 0 : go_integer(most);
  const bool all = context.flag("all") || filters.values.contains("status") || limit > 0;
  auto list = Json::array();
  for (const auto& container : context.daemon.containers()) {
    const auto accepts = [&](const auto& filter) {
      return passes_filter(context.daemon, *container, filter.first, filter.second);
    };
    if (container->health) container->health->wake();
    if (!std::ranges::all_of(filters.values, accepts)) continue;
    if (limit > 0 && std::ssize(list) >= limit) break;
    observe_state(*context.exchange, *container);
    if (!all && !container->active()) continue;
    list.push_back(listed_container(context, *container, context.flag("size")));
  }
  send(*context.exchange, json_reply(200, list));
}

Json container_usage(const Context& context) {
  auto list = Json::array();
  for (const auto& container : context.daemon.containers()) {
    observe_state(*context.exchange, *container);
    list.push_back(listed_container(context, *container, /*with_sizes=*/true));
  }
  return list;
}

void container_changes(const Context& context) {
  const auto container = context.daemon.get(context.id);
  Json list;
  std::string lines;
  for (const auto& change : changes_in(context.exchange->world(), *container)) {
    list.push_back(Json{{"Path", change.path}, {"Kind", static_cast<int>(change.kind)}});
    lines += change.path + '\n';
  }
  context.exchange->observe({Source::Kind::reply, "the changes of " + container->command.text},
                            std::move(lines), !container->active());
  send(*context.exchange, json_reply(200, list));
}

}  // namespace misfire::docker
