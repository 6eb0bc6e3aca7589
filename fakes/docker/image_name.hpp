// The name of an image: a repository, and a tag or a digest.
#pragma once

#include <string>
#include <string_view>

namespace misfire::docker {

struct ImageName {
  // Throws HttpError if `reference` is not a valid one.
  static ImageName parse(std::string_view reference);
  // Parses a name that a client gives to an image. `tag` replaces any in `repository`.
  static ImageName given(std::string_view repository, std::string_view tag = {});

  // As the daemon prints it: "alpine:latest" for "docker.io/library/alpine".
  std::string text() const;
  // What `text` leaves out, such as "docker.io/library/".
  std::string_view implied() const;
  // The id of the image that a registry has under this name.
  std::string id() const;
  std::string digest() const;
  bool by_digest() const { return tag.starts_with("sha256:"); }

  // In the order in which the daemon lists them.
  bool operator<(const ImageName& other) const;

  std::string repository;
  std::string tag;  // Or a digest.
};

}  // namespace misfire::docker
