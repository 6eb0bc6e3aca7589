// Volumes: create, inspect, list, remove and prune.
#include "fakes/docker/file_changes.hpp"
#include "fakes/docker/filters.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

Json volume_details(const Context& context, const Volume& volume) {
  return {{"CreatedAt", context.exchange->world().record().issue(rfc3339(volume.created))},
          {"Driver", "local"},
          {"Labels", volume.labels.empty() ? Json() : Json(volume.labels)},
          {"Mountpoint", Volume::path_of(volume.name)},
          {"Name", volume.name},
          {"Options", nullptr},
          {"Scope", "local"}};
}

}  // namespace

void create_volume(const Context& context) {
  const auto body =
      known_fields(json_body(context.request), "", {"Driver Labels Name", "abortSignal"});
  const auto driver = field<std::string>(body, "Driver");
  if (!driver.empty() && driver != "local") throw NotModelled("the volume driver " + driver);
  const auto& volume = context.daemon.volumes().create(field<std::string>(body, "Name"),
                                                       field<Labels>(body, "Labels"));
  send(*context.exchange, json_reply(201, volume_details(context, volume)));
}

void inspect_volume(const Context& context) {
  const auto& volume = context.daemon.volumes().get(context.id);
  send(*context.exchange, json_reply(200, volume_details(context, volume)));
}

void list_volumes(const Context& context) {
  const auto filters = Filters::read(context.request, "dangling driver label name");
  auto list = Json::array();
  for (const auto& [name, volume] : context.daemon.volumes().all()) {
    if (filters.passes_flag("dangling", volume.users.empty()) &&
        filters.passes_pattern("driver", "local") && filters.passes_pattern("name", name) &&
        filters.passes_labels(volume.labels)) {
      list.push_back(volume_details(context, volume));
    }
  }
  send(*context.exchange, json_reply(200, {{"Volumes", list}, {"Warnings", nullptr}}));
}

Json volume_usage(const Context& context) {
  auto list = Json::array();
  for (const auto& [name, volume] : context.daemon.volumes().all()) {
    const auto size = size_of_volume(volume);
    context.exchange->observe({Source::Kind::size, Volume::path_of(name)}, std::to_string(size),
                              volume.users.empty());
    list.emplace_back(volume_details(context, volume))["UsageData"] = {
        {"RefCount", volume.users.size()}, {"Size", size}};
  }
  return list;
}

void remove_volume(const Context& context) {
  auto& volumes = context.daemon.volumes();
  if (!context.flag("force") || volumes.all().contains(context.id)) volumes.remove(context.id);
  send(*context.exchange, head(204));
}

void prune_volumes(const Context& context) {
  const auto filters = Filters::read(context.request, "all label label!");
  const bool named_too =
      context.api.is_old() || (filters.values.contains("all") && filters.passes_flag("all", true));
  Words names;
  std::int64_t reclaimed = 0;
  for (const auto& [name, volume] : context.daemon.volumes().all()) {
    if (volume.users.empty() && filters.passes_labels(volume.labels) &&
        (named_too || volume.labels.contains(anonymous_label))) {
      names.push_back(name);
      reclaimed += size_of_volume(volume);
    }
  }
  for (const auto& name : names) context.daemon.volumes().remove(name);
  send(*context.exchange,
       json_reply(200, {{"VolumesDeleted", names}, {"SpaceReclaimed", reclaimed}}));
}

}  // namespace misfire::docker
