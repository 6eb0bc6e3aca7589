// Removing images and their names.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/image_filters.hpp"

namespace misfire::docker {
namespace {

class ImageRemover {
 public:
  ImageRemover(Daemon& daemon, bool prunes_parents)
      : daemon_(daemon), images_(daemon.images()), prunes_parents_(prunes_parents) {}

  void remove(const std::string& reference, bool force) {
    const auto image = images_.get(reference);
    const auto names = images_.names_of(*image);
    const auto tags = std::ranges::count(names, false, &ImageName::by_digest);
    const bool has_one_name = tags <= 1 && std::ranges::all_of(names, [&](const ImageName& name) {
                                return name.repository == names[0].repository;
                              });
    if (images_.find_by_id(reference) == image) {
      if (const auto conflict = conflict_of(*image, force, !has_one_name))
        throw HttpError(409, *conflict);
      return erase(image);
    }
    if (const auto user = user_of(*image, false); user && has_one_name && !force) {
      throw HttpError(409, fmt::format("conflict: unable to remove repository reference \"{}\" "
                                       "(must force) - container {:.12} is using its referenced "
                                       "image {}",
                                       reference, user->id, image->short_id()));
    }
    untag_with_digests(*image, ImageName::parse(reference));
    if (images_.names_of(*image).empty() && !conflict_of(*image, force, false)) erase(image);
  }

  ImagePtr chosen;  // The one that the client named, if it did.
  Json report = Json::array();
  std::int64_t reclaimed = 0;

 private:
  ContainerPtr user_of(const Image& image, bool only_running) const {
    for (const auto& container : daemon_.containers()) {
      if (container->config.made_from->id == image.id && (container->running() || !only_running))
        return container;
    }
    return nullptr;
  }

  std::optional<std::string> conflict_of(const Image& image, bool force, bool is_named) const {
    const auto conflict = [&](const char* forced, const std::string& reason) {
      return fmt::format("conflict: unable to delete {} ({} be forced) - image {}",
                         image.short_id(), forced, reason);
    };
    if (images_.has_children(image)) return conflict("cannot", "has dependent child images");
    if (const auto user = user_of(image, true))
      return conflict("cannot", fmt::format("is being used by running container {:.12}", user->id));
    if (force) return std::nullopt;
    if (is_named) return conflict("must", "is referenced in multiple repositories");
    if (const auto user = user_of(image, false))
      return conflict("must", fmt::format("is being used by stopped container {:.12}", user->id));
    return std::nullopt;
  }

  void untag(const ImageName& name) {
    images_.untag(name);
    report.push_back({{"Untagged", name.text()}});
  }

  // A repository's digests go with its last tag.
  void untag_with_digests(const Image& image, const ImageName& name) {
    untag(name);
    auto others = images_.names_of(image);
    std::erase_if(others, [&](const auto& other) { return other.repository != name.repository; });
    if (name.by_digest() || !std::ranges::all_of(others, &ImageName::by_digest)) return;
    for (const auto& digest : others) untag(digest);
  }

  void erase(const ImagePtr& image) {
    for (const auto& name : images_.names_of(*image)) untag(name);
    images_.erase(image, chosen == image);
    report.push_back({{"Deleted", image->id}});
    const auto& parent = image->parent;
    if (image->layers.size() > (parent ? parent->layers.size() : 0))
      report.push_back({{"Deleted", image->layers.back()}});
    reclaimed += image->own_size();
    if (prunes_parents_ && parent && images_.find_by_id(parent->id) &&
        !conflict_of(*parent, false, !images_.names_of(*parent).empty()))
      erase(parent);
  }

  Daemon& daemon_;
  Images& images_;
  bool prunes_parents_;
};

}  // namespace

void remove_image(const Context& context) {
  ImageRemover remover(context.daemon, !context.flag("noprune"));
  remover.chosen = context.daemon.images().get(context.id);
  remover.remove(context.id, context.flag("force"));
  send(*context.exchange, json_reply(200, remover.report));
}

void prune_images(const Context& context) {
  auto& images = context.daemon.images();
  const ImageFilters filters(context, "dangling label label! until");
  Words references;
  for (const auto& image : images.all()) {
    const auto names = images.names_of(*image);
    if (!filters.accepts(*image) ||
        (filters.dangling.value_or(true) && !std::ranges::all_of(names, &ImageName::by_digest)))
      continue;
    if (names.empty() && !images.has_children(*image)) references.push_back(image->id);
    for (const auto& name : names) references.push_back(name.text());
  }
  ImageRemover remover(context.daemon, /*prunes_parents=*/true);
  for (const auto& reference : references) {
    try {
      remover.remove(reference, /*force=*/false);
    } catch (const HttpError&) {
      continue;  // The image is in use, or was removed with another.
    }
  }
  send(*context.exchange,
       json_reply(200, {{"ImagesDeleted", remover.report.empty() ? Json() : remover.report},
                        {"SpaceReclaimed", remover.reclaimed}}));
}

}  // namespace misfire::docker
