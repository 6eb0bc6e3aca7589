#include "fakes/docker/images.hpp"

#include <algorithm>

#include "fakes/docker/api_version.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

// Empty if the reference is too short to be taken for an id, since any name may be an image.
std::string as_image_id(std::string_view reference) {
  constexpr std::size_t shortest_id = 10;
  if (reference.size() < shortest_id) return {};
  return (reference.starts_with("sha256:") ? "" : "sha256:") + std::string(reference);
}

ImagePtr registry_image(const ImageName& name, const GuestSpec& guests) {
  constexpr int assumed_size = 2'000'000;
  const auto real = std::ranges::find_if(guests.images, [&](const RealImage& image) {
    return guest::fits_image(image.glob, name.text());
  });
  const bool has_config = real != guests.images.end() && !real->config.empty();
  return std::make_shared<const Image>(
      Image{.id = name.id(),
            .base = name.text(),
            .config = has_config ? Json::parse(real->config) : Json{{"Cmd", Words{image_command}}},
            .layers = {"sha256:" + Random(2, name.text()).text(64)},
            .size = assumed_size,
            .created = -std::chrono::hours(24)});
}

}  // namespace

Platform Platform::parse(std::string_view text) {
  auto parts = split(text, '/');
  if (!parts.empty() && parts[0] == "linux") parts.erase(parts.begin());
  if (parts.empty()) return {};
  if (parts[0] == "windows") throw NotModelled("the platform " + printable(text));
  const std::map<std::string_view, std::string_view> usual_names{
      {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"i386", "386"}};
  const std::string name(usual_names.contains(parts[0]) ? usual_names.at(parts[0]) : parts[0]);
  return {name, std::string(name != "arm" ? "" : parts.size() > 1 ? parts[1] : "v7")};
}

Images::Images(WorldView& world, const Spec& spec, std::string_view provider)
    : world_(world),
      spec_(spec),
      provider_(provider),
      random_(world.seed(), std::string(provider) + " images") {}

ImagePtr Images::find_by_id(std::string_view prefix) const {
  const auto id = as_image_id(prefix);
  const auto found = std::ranges::find_if(
      images_, [&](const ImagePtr& image) { return !id.empty() && image->id.starts_with(id); });
  return found == images_.end() ? nullptr : *found;
}

ImagePtr Images::find_known(std::string_view reference) const {
  const auto named = names_.find(ImageName::parse(reference));
  return named == names_.end() ? find_by_id(reference) : named->second;
}

ImagePtr Images::find(std::string_view reference) {
  if (auto known = find_known(reference)) return known;
  const auto id = as_image_id(reference);
  const auto gone = removed_.lower_bound(id);
  if (!id.empty() && gone != removed_.end() && gone->starts_with(id)) return nullptr;
  const auto name = ImageName::parse(reference);
  return is_assumed(name) ? take_from_registry(name) : nullptr;
}

ImagePtr Images::get(std::string_view reference) {
  if (auto image = find(reference)) return image;
  throw HttpError(404, "No such image: " + ImageName::parse(reference).text());
}

ImagePtr Images::assume(const std::string& reference) {
  try {
    const auto image = find(reference);
    return image ? image : registry_image(ImageName::parse(reference), *spec_.guest);
  } catch (const HttpError&) {
    return registry_image({reference, "latest"}, *spec_.guest);
  }
}

bool Images::is_assumed(const ImageName& name) const {
  const auto names_it = [&](const std::string& glob) {
    const auto with = [&](const std::string& prefix) {
      return glob_matches(glob, prefix + name.text()) ||
             (name.tag == "latest" && glob_matches(glob, prefix + name.repository));
    };
    return with("") || with(std::string(name.implied()));
  };
  return !removed_.contains(name.text()) && std::ranges::none_of(spec_.missing_images, names_it);
}

bool Images::is_up_to_date(const ImageName& name) const {
  const auto named = names_.find(name);
  if (named == names_.end()) return is_assumed(name);
  return name.by_digest() || named->second->id == name.id();
}

std::vector<ImageName> Images::names_of(const Image& image) const {
  std::vector<ImageName> names;
  for (const auto& [name, named] : names_) {
    if (named->id == image.id) names.push_back(name);
  }
  return names;
}

bool Images::has_children(const Image& image) const {
  return std::ranges::any_of(images_, [&](const ImagePtr& other) {
    return other->parent && other->parent->id == image.id;
  });
}

bool Images::descends_from(const Image& image, const std::string& reference) const {
  try {
    const auto known = find_known(reference);
    const auto id = known ? known->id : ImageName::parse(reference).id();
    return image.id == id || (image.parent && descends_from(*image.parent, reference));
  } catch (const HttpError&) {
    return image.base == reference + ":latest";
  }
}

Guest Images::boot(const ImagePtr& image, GuestSetup setup) const {
  setup.is_foreign = !image->platform.runs_on_the_daemons();
  Guest guest(world_, *spec_.guest, std::move(setup));
  // A rule for an image holds under its other names, and in what is built on it.
  Words names{image->base};
  for (const auto* step = image.get(); step != nullptr; step = step->parent.get()) {
    for (const auto& name : names_of(*step)) names.push_back(name.text());
  }
  guest.kernel().tree().start_from(image->files, std::move(names));
  return guest;
}

void Images::add_layer(Image& image, const Guest& guest) {
  auto saved = guest.kernel().tree().snapshot();
  if (const auto hosts = saved.files.find(hosts_file);
      hosts != saved.files.end() && hosts->second.from_image)
    saved.files.erase(hosts);
  const auto below =
      std::exchange(image.files, std::make_shared<guest::Snapshot>(std::move(saved)));
  bool changed = below && image.files->removed != below->removed;
  for (const auto& [path, file] : image.files->files) {
    const bool was_there =
        below ? below->files.contains(path) && below->files.at(path).bytes == file.bytes
              : file.status.type == guest::FileType::folder;
    if (was_there || file.from_image) continue;
    changed = true;
    image.size += std::ssize(*file.bytes);
  }
  if (changed) image.layers.push_back(world_.record().issue("sha256:" + random_.text(64)));
}

ImagePtr Images::take_from_registry(const ImageName& name) {
  auto image = find_by_id(name.id());
  if (!image) image = images_.emplace_back(registry_image(name, *spec_.guest));
  removed_.erase(image->id);
  names_[name] = names_[{name.repository, name.digest()}] = image;
  return image;
}

ImagePtr Images::for_platform(const ImagePtr& image, const Platform& platform) {
  if (!image->is_from_registry() || image->platform == platform) return image;
  auto other = std::make_shared<Image>(*image);
  other->platform = platform;
  const auto id = other->id;
  std::ranges::replace_if(
      images_, [&](const ImagePtr& known) { return known->id == id; }, other);
  for (auto& [name, named] : names_) {
    if (named->id == id) named = other;
  }
  return other;
}

void Images::pull(const ImageName& name) {
  if (is_up_to_date(name)) {
    const auto image = get(name.text());
    return listener("pull", name.text(), name.repository, *image);
  }
  const bool is_new = !find_by_id(name.id());
  end_resource(name.text());
  const auto image = take_from_registry(name);
  auto& record = world_.record();
  if (is_new) resources_[image->id] = record.created(provider_, "image", name.text());
  record.took_input({Input::Kind::image, name.text(), image->base});
  listener("pull", name.text(), name.repository, *image);
}

ImagePtr Images::add(Image image) {
  auto& record = world_.record();
  image.id = record.issue("sha256:" + record.issue(random_.text(64)));
  record.issue(image.short_id());
  // No two share a time, or the filters `before` and `since` could not tell them apart.
  image.created = world_.now();
  if (!images_.empty()) image.created = std::max(image.created, images_[0]->created + Duration(1));
  return *images_.insert(images_.begin(), std::make_shared<const Image>(std::move(image)));
}

void Images::give_name(const ImagePtr& image, const ImageName& name) {
  names_[name] = image;
  world_.record().took_input({Input::Kind::image, name.text(), image->base});
  listener("tag", image->id, name.text(), *image);
}

void Images::hand_over(const ImagePtr& image, const std::vector<ImageName>& names) {
  // A build may give back an image that was there, and then only the names are new.
  const bool is_new = !resources_.contains(image->id) && !image->is_from_registry();
  if (is_new) {
    resources_[image->id] =
        world_.record().created(provider_, "image", names.empty() ? image->id : names[0].text());
  }
  for (const auto& name : names) {
    is_new&&& name == names.data() ? give_name(image, name) : tag(image, name);
  }
}

void Images::tag(const ImagePtr& image, const ImageName& name) {
  if (!names_.contains(name) && !resources_.contains(name.text()))
    resources_[name.text()] = world_.record().created(provider_, "tag", name.text());
  give_name(image, name);
}

void Images::end_resource(const std::string& key) {
  if (const auto entry = resources_.extract(key)) world_.record().removed(entry.mapped());
}

void Images::untag(const ImageName& name) {
  const auto image = names_.extract(name).mapped();
  removed_.insert(name.text());
  end_resource(name.text());
  if (!name.by_digest()) listener("untag", image->id, image->id, *image);
}

void Images::erase(const ImagePtr& image, bool chose) {
  std::erase(images_, image);
  removed_.insert(image->id);
  if (chose && image->is_from_registry() && !resources_.contains(image->id)) {
    resources_[image->id] =
        world_.record().created(provider_, "image", image->base, /*seeded=*/true);
  }
  end_resource(image->id);
  listener("delete", image->id, image->id, *image);
}

}  // namespace misfire::docker
