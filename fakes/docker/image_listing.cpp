// What the daemon says about images: inspect, list and history.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "fakes/docker/image_filters.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

bool fits_reference(const ImageName& name, const std::string& pattern) {
  return fnmatch(pattern.c_str(), name.text().c_str(), FNM_PATHNAME) == 0 ||
         fnmatch(pattern.c_str(), name.repository.c_str(), FNM_PATHNAME) == 0;
}

struct ImageNames {
  ImageNames(const Images& images, const Image& image, const Words& patterns = {}) {
    for (const auto& name : images.names_of(image)) {
      const auto fits = [&](const std::string& pattern) { return fits_reference(name, pattern); };
      if (patterns.empty() || std::ranges::any_of(patterns, fits))
        (name.by_digest() ? digests : tags).push_back(name.text());
    }
  }
  bool empty() const { return tags.empty() && digests.empty(); }

  Words tags;
  Words digests;
};

std::int64_t seconds_of(WorldView& world, const Image& image) {
  const auto seconds = (run_epoch + image.created) / std::chrono::seconds(1);
  world.record().issue(std::to_string(seconds));
  return seconds;
}

// Asking whether one image is listed is a way to ask whether it is there.
void assume_named(Images& images, const std::string& pattern) {
  const auto is_listed = [&](const ImagePtr& image) {
    return !ImageNames(images, *image, {pattern}).empty();
  };
  if (std::ranges::any_of(images.all(), is_listed)) return;
  try {
    images.find(pattern);
  } catch (const HttpError&) {
    return;  // A pattern with wildcards names no single image.
  }
}

Json summary_of_image(const Context& context, const Image& image, ImageNames names) {
  if (names.empty() && !context.api.at_least(43)) {
    names.tags = {"<none>:<none>"};
    names.digests = {"<none>@<none>"};
  }
  Json summary{{"Id", image.id},
               {"ParentId", image.parent ? image.parent->id : ""},
               {"RepoTags", names.tags},
               {"RepoDigests", names.digests},
               {"Created", seconds_of(context.exchange->world(), image)},
               {"Labels", field<Json>(image.config, "Labels")},
               {"Size", image.size},
               {"SharedSize", -1},
               {"Containers", -1}};
  if (!context.api.at_least(44)) summary["VirtualSize"] = image.size;
  return summary;
}

// The size of the largest image that both are, or were made from.
std::int64_t shared_size(const Image& one, const Image& other) {
  for (const auto* own = &one; own != nullptr; own = own->parent.get()) {
    for (const auto* theirs = &other; theirs != nullptr; theirs = theirs->parent.get()) {
      if (own->id == theirs->id) return own->size;
    }
  }
  return 0;
}

}  // namespace

void inspect_image(const Context& context) {
  auto& images = context.daemon.images();
  const bool names_container =
      images.is_container_name(context.id) || context.daemon.find(context.id);
  const auto image = names_container ? images.find_known(context.id) : images.find(context.id);
  if (!image) {
    const auto message = "No such image: " + ImageName::parse(context.id).text();
    throw Reworded(404, fmt::format("no such image: {}: {}", context.id, message), message);
  }
  Json config{{"Cmd", nullptr},     {"Entrypoint", nullptr}, {"Env", nullptr}, {"Labels", nullptr},
              {"OnBuild", nullptr}, {"Volumes", nullptr},    {"User", ""},     {"WorkingDir", ""}};
  config.update(image->config);
  const ImageNames names(images, *image);
  const auto created =
      image->is_from_registry() ? rfc3339(image->created) : rfc3339_nano(image->created);
  Json body{{"Id", image->id},
            {"RepoTags", names.tags},
            {"RepoDigests", names.digests},
            {"Parent", image->parent ? image->parent->id : ""},
            {"Author", image->author},
            {"Comment", image->comment},
            {"Created", context.exchange->world().record().issue(created)},
            {"Config", config},
            {"Architecture", image->platform.architecture},
            {"Os", "linux"},
            {"RootFS", {{"Type", "layers"}, {"Layers", image->layers}}},
            {"Size", image->size}};
  if (!image->platform.variant.empty()) body["Variant"] = image->platform.variant;
  if (!context.api.at_least(44)) body["VirtualSize"] = image->size;
  send(*context.exchange, json_reply(200, body));
}

void list_images(const Context& context) {
  auto& images = context.daemon.images();
  ImageFilters filters(context, "before dangling label reference since until");
  const auto old_filter = context.request.parameter("filter");
  if (!context.api.at_least(41) && !old_filter.empty()) filters.references.emplace_back(old_filter);
  for (const auto& pattern : filters.references) assume_named(images, pattern);
  auto list = Json::array();
  for (const auto& image : images.all()) {
    ImageNames names(images, *image, filters.references);
    const bool is_step = images.has_children(*image);
    const bool is_hidden =
        names.empty() && (!filters.references.empty() || filters.dangling == false ||
                          (is_step && !context.flag("all")));
    const bool is_in_use = filters.dangling == true && (is_step || !names.tags.empty());
    if (!is_hidden && !is_in_use && filters.accepts(*image))
      list.push_back(summary_of_image(context, *image, std::move(names)));
  }
  send(*context.exchange, json_reply(200, list));
}

Json image_usage(const Context& context) {
  const auto& images = context.daemon.images();
  auto listed = images.all();
  std::erase_if(listed, [&](const ImagePtr& image) {
    return images.names_of(*image).empty() && images.has_children(*image);
  });
  auto list = Json::array();
  for (const auto& image : listed) {
    std::int64_t shared = 0;
    for (const auto& other : listed) {
      if (other != image) shared = std::max(shared, shared_size(*image, *other));
    }
    auto& shown = list.emplace_back(summary_of_image(context, *image, {images, *image}));
    shown["SharedSize"] = shared;
    shown["Containers"] = std::ranges::count_if(
        context.daemon.containers(),
        [&](const auto& container) { return container->config.made_from->id == image->id; });
  }
  return list;
}

void image_history(const Context& context) {
  auto& images = context.daemon.images();
  auto history = Json::array();
  for (auto image = images.get(context.id); image; image = image->parent) {
    const auto tags = ImageNames(images, *image).tags;
    history.push_back({{"Id", image->id},
                       {"Created", seconds_of(context.exchange->world(), *image)},
                       {"CreatedBy", image->made_by},
                       {"Tags", tags.empty() ? Json() : Json(tags)},
                       {"Size", image->own_size()},
                       {"Comment", image->comment}});
  }
  send(*context.exchange, json_reply(200, history));
}

}  // namespace misfire::docker
