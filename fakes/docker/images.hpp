// A daemon's images: those that clients made, and every image that a registry could have, except
// the scenario's `missing_images` and those that were removed, until they are pulled.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "fakes/docker/image_name.hpp"
#include "fakes/docker/spec.hpp"
#include "fakes/guest/guest.hpp"
#include "fakes/guest/kernel/snapshot.hpp"
#include "fakes/kit/json_body.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {

// The daemon mounts this file, so what it writes there is in no image.
inline constexpr const char* hosts_file = "/etc/hosts";

// As in "linux/arm/v7".
struct Platform {
  // Empty text is the daemon's own.
  static Platform parse(std::string_view text);
  bool runs_on_the_daemons() const { return architecture == "amd64" || architecture == "386"; }
  bool operator==(const Platform&) const = default;

  std::string architecture = "amd64";
  std::string variant{};
};

struct Image;
using ImagePtr = std::shared_ptr<const Image>;

struct Image {
  std::string short_id() const { return id.substr(id.find(':') + 1, 12); }
  bool is_from_registry() const { return !parent && !base.empty(); }
  std::int64_t own_size() const { return size - (parent ? parent->size : 0); }

  std::string id{};
  ImagePtr parent{};   // Null for one from a registry, from an archive or from `scratch`.
  std::string base{};  // The name of the registry's image that it comes from, if any.
  Json config = Json::object();
  std::shared_ptr<const guest::Snapshot> files{};  // Null for what is assumed of every image.
  Words layers{};
  std::int64_t size = 0;
  Duration created{};
  std::string author{};
  std::string comment{};
  std::string made_by{};  // The image's line in a history.
  bool is_step = false;   // Made by a build's step, and reused for the same parent and line.
  Platform platform{};
};

class Images {
 public:
  // Told of each pull, import, tag, untag and delete.
  using Listener = std::function<void(std::string_view action, const std::string& id,
                                      const std::string& name, const Image& image)>;

  Images(WorldView& world, const Spec& spec, std::string_view provider);

  // By name, id or id prefix. An image that is assumed is known from then on.
  ImagePtr find(std::string_view reference);
  ImagePtr get(std::string_view reference);
  // Finds the image of a scenario's container, which may name it in any way at all.
  ImagePtr assume(const std::string& reference);
  // Like `find`, but assumes no image.
  ImagePtr find_known(std::string_view reference) const;
  ImagePtr find_by_id(std::string_view prefix) const;
  // Whether a pull would find nothing to download.
  bool is_up_to_date(const ImageName& name) const;
  // The images that are known, newest first.
  const std::vector<ImagePtr>& all() const { return images_; }
  std::vector<ImageName> names_of(const Image& image) const;
  bool has_children(const Image& image) const;
  // Whether it is the image of that reference, or was made from it.
  bool descends_from(const Image& image, const std::string& reference) const;

  // A guest with the image's files.
  Guest boot(const ImagePtr& image, GuestSetup setup) const;
  // What the guest now holds goes on top.
  void add_layer(Image& image, const Guest& guest);

  // Every registry's image is there for every platform, with one id. Others stay as they are.
  ImagePtr for_platform(const ImagePtr& image, const Platform& platform);
  // The registry's image takes the name.
  void pull(const ImageName& name);
  // Gives it an id and a time.
  ImagePtr add(Image image);
  // The client means to make an image of this name, so none is taken to have been there all along.
  void expect(const ImageName& name) { removed_.insert(name.text()); }
  // A client asked for it, and so is to remove it. The steps of a build are only a cache.
  void hand_over(const ImagePtr& image, const std::vector<ImageName>& names);
  // The name is one more thing to remove.
  void tag(const ImagePtr& image, const ImageName& name);
  void untag(const ImageName& name);
  // One that was assumed is a resource only if a client `chose` it for removal. What else goes
  // depends on which images happen to be known.
  void erase(const ImagePtr& image, bool chose);

  // `docker inspect NAME` tries containers and then images. If every name were an image, it would
  // succeed for a container that is gone.
  void note_container_name(std::string_view name) { container_names_.emplace(name); }
  bool is_container_name(std::string_view name) const { return container_names_.contains(name); }

  Listener listener = [](auto&&...) {};

 private:
  bool is_assumed(const ImageName& name) const;
  ImagePtr take_from_registry(const ImageName& name);
  void give_name(const ImagePtr& image, const ImageName& name);
  void end_resource(const std::string& key);

  WorldView& world_;
  const Spec& spec_;
  std::string_view provider_;
  Random random_;
  std::vector<ImagePtr> images_;
  std::map<ImageName, ImagePtr> names_;
  std::set<std::string, std::less<>> removed_;   // Names and ids.
  std::map<std::string, ResourceId> resources_;  // By id, or by name for a further one.
  std::set<std::string, std::less<>> container_names_;
};

}  // namespace misfire::docker
