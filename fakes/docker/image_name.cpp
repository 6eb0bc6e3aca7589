#include "fakes/docker/image_name.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/api_version.hpp"
#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {
namespace {

bool is_spelt_with(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(lowercase(text), [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
           contains(marks, {&letter, 1});
  });
}

bool is_image_tag(std::string_view tag) {
  constexpr std::size_t longest = 128;
  return is_spelt_with(tag, "_.-") && tag.size() <= longest && tag[0] != '.' && tag[0] != '-';
}

// The registry and its slash, or an empty string if the repository names none.
std::string_view registry_in(std::string_view repository) {
  const auto first = repository.substr(0, repository.find('/') + 1);
  return first.find_first_of(".:") != std::string_view::npos || first == "localhost/" ? first : "";
}

void check_repository(std::string_view repository) {
  const auto registry = registry_in(repository);
  const auto path = repository.substr(registry.size());
  const auto is_part = [](std::string_view part) {
    return is_spelt_with(part, "_.-") && is_spelt_with(part.substr(0, 1), "") &&
           is_spelt_with(part.substr(part.size() - 1), "");
  };
  if (!is_spelt_with(repository, "_.-/:") || repository.ends_with('/') ||
      !std::ranges::all_of(split(path, '/'), is_part)) {
    throw HttpError(400, "invalid reference format");
  }
  if (lowercase(path) != path) {
    throw Reworded(400, "invalid reference format: repository name must be lowercase",
                   fmt::format("invalid reference format: repository name ({}{}) must be lowercase",
                               contains(repository, "/") ? "" : "library/", path));
  }
}

}  // namespace

ImageName ImageName::parse(std::string_view reference) {
  for (const std::string_view implied : {"index.docker.io/", "docker.io/", "library/"}) {
    if (reference.starts_with(implied)) reference.remove_prefix(implied.size());
  }
  const auto name = reference.substr(0, reference.find('@'));
  // A colon before the last slash belongs to a registry's port.
  const auto colon = name.find(':', name.rfind('/') + 1);
  ImageName image{std::string(name.substr(0, colon)), "latest"};
  if (colon != std::string_view::npos) image.tag = name.substr(colon + 1);
  if (name != reference) image.tag = reference.substr(name.size() + 1);
  check_repository(image.repository);
  if (!image.by_digest() && !is_image_tag(image.tag))
    throw HttpError(400, "invalid reference format");
  return image;
}

ImageName ImageName::given(std::string_view repository, std::string_view tag) {
  auto name = parse(repository);
  if (name.by_digest()) throw HttpError(400, "cannot import digest reference");
  if (name.repository == "sha256")
    throw HttpError(400, "refusing to create an ambiguous tag using digest algorithm as name");
  if (tag.empty()) return name;
  if (!is_image_tag(tag)) throw HttpError(400, "invalid tag format");
  name.tag = tag;
  return name;
}

std::string ImageName::text() const {
  return repository + (by_digest() ? '@' : ':') + tag;
}

std::string_view ImageName::implied() const {
  if (!registry_in(repository).empty()) return "";
  return contains(repository, "/") ? "docker.io/" : "docker.io/library/";
}

std::string ImageName::id() const {
  return "sha256:" + Random(0, text()).text(64);
}

std::string ImageName::digest() const {
  return by_digest() ? tag : "sha256:" + Random(1, text()).text(64);
}

bool ImageName::operator<(const ImageName& other) const {
  return std::string(implied()) + text() < std::string(other.implied()) + other.text();
}

}  // namespace misfire::docker
