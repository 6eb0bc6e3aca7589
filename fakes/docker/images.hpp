// Which images a daemon has: all of them, except the scenario's `missing_images` until pulled.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace misfire::docker {

struct ImageName {
  // Throws HttpError if `reference` is not a valid one.
  static ImageName parse(std::string_view reference);

  // As the daemon prints it: "alpine:latest" for "docker.io/library/alpine".
  std::string text() const;
  std::string id() const;
  std::string digest() const;
  bool by_digest() const { return tag.starts_with("sha256:"); }

  std::string repository;
  std::string tag;  // Or a digest.
};

class Images {
 public:
  explicit Images(const std::vector<std::string>& missing) : missing_(missing) {}

  // By name, or by the id of an image in use.
  ImageName resolve(std::string_view reference) const;
  bool has(const ImageName& image) const;
  // Records that it was pulled, inspected or given to a container.
  void use(const ImageName& image) { used_.emplace(image.id(), image); }
  std::vector<ImageName> used() const;
  bool in_use(const ImageName& image) const { return used_.contains(image.id()); }

  // `docker inspect NAME` tries containers and then images. If every name were an image, it would
  // succeed for a container that is gone.
  void note_container_name(std::string_view name) { container_names_.emplace(name); }
  bool is_container_name(std::string_view name) const { return container_names_.contains(name); }

 private:
  const std::vector<std::string>& missing_;
  std::map<std::string, ImageName, std::less<>> used_;  // By id.
  std::set<std::string, std::less<>> container_names_;
};

}  // namespace misfire::docker
