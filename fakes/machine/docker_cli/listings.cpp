// The verbs that describe: ps, inspect, images, info and version.
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/docker/descriptions.hpp"
#include "fakes/guest/visit.hpp"
#include "fakes/machine/docker_cli/format.hpp"
#include "fakes/machine/docker_cli/verbs.hpp"

namespace misfire::vm::cli {
namespace {

constexpr std::string_view cli_version = "24.0.9";
constexpr std::string_view compose_version = "2.24.7";

// Whether time alone can change its state.
bool may_end(const ContainerPtr& container) {
  return container->running() && !container->guest.never_ends(container->launch());
}

Json row_of(Session& session, const docker::Container& container, bool whole) {
  const auto summary = docker::summary_of(session.world, session.daemon, container);
  auto command = summary["Command"].get<std::string>();
  if (!whole && command.size() > 20) command = command.substr(0, 19) + "…";
  Words labels;
  for (const auto& [key, value] : container.config.labels)
    labels.push_back(fmt::format("{}={}", key, value));
  return {{"ID", container.id.substr(0, whole ? 64 : 12)},
          {"Image", container.config.image},
          {"Command", to_wire(command)},
          {"RunningFor", docker::age_of(session.world, container.created) + " ago"},
          {"State", container.status()},
          {"Status", summary["Status"]},
          {"Ports", ""},
          {"Labels", fmt::to_string(fmt::join(labels, ","))},
          {"Names", container.config.name}};
}

// The containers that the options -a and --filter select.
Containers selected(Session& session, Containers containers) {
  auto& call = session.call;
  std::map<std::string, Words> filters;
  for (const auto& filter : call.values("f")) {
    const auto equals = filter.find('=');
    if (equals == std::string::npos) session.fail("bad format of filter (expected name=value)");
    filters[filter.substr(0, equals)].push_back(filter.substr(equals + 1));
  }
  for (const auto& status : call.values("status")) filters["status"].push_back(status);
  if (std::ranges::any_of(containers, may_end)) mark_as_changing(call.process);
  if (!call.has("a") && !filters.contains("status")) {
    std::erase_if(containers, [](const auto& container) { return !container->running(); });
  }
  try {
    for (const auto& filter : filters) {
      docker::check_filter(session.daemon, filter.first, filter.second);
      std::erase_if(containers, [&](const auto& container) {
        return !docker::passes_filter(session.daemon, *container, filter.first, filter.second);
      });
    }
  } catch (const NotModelled&) {
    call.not_modelled(fmt::format("filter {}", fmt::join(call.values("f"), " ")));
  }
  return containers;
}

void print_listing(Call& call, const std::string& table, const std::vector<Json>& rows) {
  auto format = call.has("q") ? "{{.ID}}" : call.value("format").value_or("table");
  if (format == "table") format += ' ' + table;
  // A format that shows an age would print something else at a later time.
  if (contains(format, ".Status") || contains(format, ".RunningFor") || contains(format, "json")) {
    mark_as_changing(call.process);
  }
  print_rows(call, format, rows);
}

}  // namespace

Task<> ps(Session& session) {
  session.parse("a|all q|quiet f|filter= format= no-trunc");
  if (!session.call.operands.empty()) session.fail("\"docker ps\" accepts no arguments.");
  std::vector<Json> rows;
  for (const auto& container : selected(session, session.daemon.containers())) {
    rows.push_back(row_of(session, *container, session.call.has("no-trunc")));
  }
  print_listing(
      session.call,
      "{{.ID}}\t{{.Image}}\t{{.Command}}\t{{.RunningFor}}\t{{.Status}}\t{{.Ports}}\t{{.Names}}",
      rows);
  co_return;
}

Task<> compose_ps(Session& session) {
  session.parse("a|all q|quiet f|filter= status= format= no-trunc services");
  auto& call = session.call;
  if (call.has("services")) call.options.push_back({"format", "{{.Service}}"});
  std::vector<Json> rows;
  for (const auto& container : selected(session, containers_of(session.daemon, call.operands))) {
    auto& row =
        rows.emplace_back(row_of(session, *container, call.has("q") || call.has("no-trunc")));
    row["Name"] = container->config.name;
    row["Service"] = container->config.labels.at(service_label);
    row["ExitCode"] = container->exit_code();
    row["Health"] = "";
  }
  print_listing(
      call,
      "{{.Name}}\t{{.Image}}\t{{.Command}}\t{{.Service}}\t{{.RunningFor}}\t{{.Status}}\t{{.Ports}}",
      rows);
  co_return;
}

Task<> inspect(Session& session) {
  session.parse("f|format= type=");
  session.need_operands(1);
  auto& call = session.call;
  if (call.value("type").value_or("container") != "container") call.not_modelled("other objects");
  const auto format = call.value("f").value_or("");
  auto found = Json::array();
  std::string errors;
  for (const auto& name : call.operands) {
    if (const auto container = session.daemon.find(name)) {
      if (may_end(container)) mark_as_changing(call.process);
      found.push_back(docker::details_of(session.world, session.daemon, *container));
    } else if (name.find_first_of(":/") != std::string::npos) {
      call.not_modelled("inspection of an image");
    } else {
      errors +=
          fmt::format("Error: No such {}: {}\n", call.has("type") ? "container" : "object", name);
    }
  }
  if (format.empty() || format == "json") {
    call.print_line(
        found.dump(format.empty() ? 4 : -1, ' ', false, Json::error_handler_t::replace));
  } else {
    for (const auto& details : found) call.print_line(fill_template(call, format, details));
    if (found.empty()) call.print("\n");
  }
  call.print_error(errors);
  call.status = errors.empty() ? 0 : 1;
  co_return;
}

// Every image exists, so without a name this lists those that were pulled or used.
Task<> images(Session& session) {
  session.parse("a|all q|quiet format=");
  auto& call = session.call;
  auto& store = session.daemon.images();
  const auto wanted = call.operands.empty() ? "" : call.operands[0];
  if (contains(wanted, "*")) call.not_modelled("pattern " + wanted);
  std::vector<docker::ImageName> known;
  for (const auto& image : store.all()) known.push_back(docker::ImageName::parse(image->base));
  if (!wanted.empty()) {
    const auto image = docker::ImageName::parse(wanted);
    std::erase_if(known, [&](const auto& other) {
      return other.repository != image.repository ||
             (wanted.ends_with(':' + image.tag) && other.tag != image.tag);
    });
    if (known.empty() && store.is_up_to_date(image)) known.push_back(image);
  }
  std::map<std::string, Json> by_name;
  for (const auto& image : known) {
    by_name[image.text()] = {{"Repository", image.repository},
                             {"Tag", image.by_digest() ? "<none>" : image.tag},
                             {"ID", image.id().substr(7, 12)},
                             {"CreatedSince", "24 hours ago"},
                             {"Size", "2MB"}};
  }
  std::vector<Json> rows;
  rows.reserve(by_name.size());
  for (const auto& entry : by_name) rows.push_back(entry.second);
  print_listing(call, "{{.Repository}}\t{{.Tag}}\t{{.ID}}\t{{.CreatedSince}}\t{{.Size}}", rows);
  co_return;
}

Task<> info(Session& session) {
  session.parse("f|format=");
  auto& call = session.call;
  if (std::ranges::any_of(session.daemon.containers(), may_end)) mark_as_changing(call.process);
  const auto format = call.value("f").value_or(
      "Server:\n Containers: {{.Containers}}\n  Running: {{.ContainersRunning}}\n  Paused: 0\n"
      "  Stopped: {{.ContainersStopped}}\n Server Version: {{.ServerVersion}}\n"
      " Storage Driver: {{.Driver}}\n Logging Driver: {{.LoggingDriver}}\n"
      " Kernel Version: {{.KernelVersion}}\n OSType: {{.OSType}}\n Architecture: "
      "{{.Architecture}}");
  co_return call.print_line(fill_template(call, format, docker::info_of(session.daemon)));
}

Task<> version(Session& session) {
  session.parse("f|format=");
  auto server = docker::version_details();
  server["APIVersion"] = server["ApiVersion"];
  auto client = server;
  client.erase("Components");
  client["Version"] = cli_version;
  const Json both{{"Client", client}, {"Server", server}};
  const auto format = session.call.value("f").value_or(
      "Client:\n Version:           {{.Client.Version}}\n API version:       "
      "{{.Client.ApiVersion}}\n"
      "\nServer:\n Engine:\n  Version:          {{.Server.Version}}\n"
      "  API version:      {{.Server.ApiVersion}}");
  co_return session.call.print_line(fill_template(session.call, format, both));
}

Task<> client_version(Session& session) {
  session.parse("short");
  auto& call = session.call;
  if (!session.verb.starts_with("compose"))
    co_return call.print(fmt::format("Docker version {}, build 2936816\n", cli_version));
  call.print(
      fmt::format("{}{}\n", call.has("short") ? "" : "Docker Compose version v", compose_version));
}

}  // namespace misfire::vm::cli
