#include "fakes/docker/images.hpp"

#include <algorithm>
#include <array>

#include "harness/base/strings.hpp"
#include "harness/service/message.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {
namespace {

void check_repository(std::string_view repository) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789._-/:";
  const auto lower = lowercase(repository);
  if (lower.empty() || lower.find_first_not_of(allowed) != std::string::npos) {
    throw HttpError(400, "invalid reference format");
  }
  if (lower != repository) {
    throw HttpError(400, "invalid reference format: repository name must be lowercase");
  }
}

}  // namespace

ImageName ImageName::parse(std::string_view reference) {
  for (const std::string_view implied : {"docker.io/", "library/"}) {
    if (reference.starts_with(implied)) reference.remove_prefix(implied.size());
  }
  const auto name = reference.substr(0, reference.find('@'));
  // A colon before the last slash belongs to a registry's port.
  const auto colon = name.find(':', name.rfind('/') + 1);
  ImageName image{std::string(name.substr(0, colon)), "latest"};
  if (colon != std::string_view::npos) image.tag = name.substr(colon + 1);
  if (name != reference) image.tag = reference.substr(name.size() + 1);
  check_repository(image.repository);
  if (image.tag.empty()) throw HttpError(400, "invalid reference format");
  return image;
}

std::string ImageName::text() const {
  return repository + (by_digest() ? '@' : ':') + tag;
}

std::string ImageName::id() const {
  return "sha256:" + Random(0, text()).text(64);
}

std::string ImageName::digest() const {
  return by_digest() ? tag : "sha256:" + Random(1, text()).text(64);
}

ImageName Images::resolve(std::string_view reference) const {
  constexpr std::size_t shortest_id = 10;
  const auto id = (reference.starts_with("sha256:") ? "" : "sha256:") + std::string(reference);
  const auto found = used_.lower_bound(id);
  if (reference.size() >= shortest_id && found != used_.end() && found->first.starts_with(id)) {
    return found->second;
  }
  return ImageName::parse(reference);
}

std::vector<ImageName> Images::used() const {
  std::vector<ImageName> images;
  images.reserve(used_.size());
  for (const auto& entry : used_) images.push_back(entry.second);
  return images;
}

bool Images::has(const ImageName& image) const {
  const auto names_it = [&](const std::string& glob) {
    const char* in_full = contains(image.repository, "/") ? "docker.io/" : "docker.io/library/";
    return std::ranges::any_of(
        std::array<const char*, 2>{"", in_full}, [&](const std::string& prefix) {
          return glob_matches(glob, prefix + image.text()) ||
                 (image.tag == "latest" && glob_matches(glob, prefix + image.repository));
        });
  };
  return std::ranges::none_of(missing_, names_it) || in_use(image);
}

}  // namespace misfire::docker
