// What COPY and ADD read, a build's context or another image, and how they write it.
#pragma once

#include <optional>

#include "fakes/guest/guest.hpp"
#include "fakes/guest/kernel/snapshot.hpp"

namespace misfire::docker::builder {

// Throws HttpError or NotModelled.
guest::Snapshot read_context(std::string_view archive);
// Takes the Dockerfile out of a context, along with .dockerignore, if that says so. A client has
// left out the rest, but has to send these two.
void drop_ignored(guest::Snapshot& context, const std::string& dockerfile);
// Where `path` leads once its links are followed, if anything is there.
std::optional<std::string> find_source(const guest::Snapshot& from, std::string_view path);
// The paths that fit a pattern. Without wildcards that is the pattern, whether it is there or not.
Words matching_sources(const guest::Snapshot& from, std::string_view pattern);
// A cache key that changes when a source's name, mode or content does.
std::string fingerprint(const guest::Snapshot& from, const Words& sources);

struct Copy {
  // Throws HttpError or NotModelled.
  void perform(const guest::Snapshot& from, const std::string& source, const Guest& into) const;

  std::string destination;             // Absolute. It ends in a slash if it must be a folder.
  std::optional<guest::User> owner{};  // If not that of the source.
  std::optional<unsigned> mode{};
  bool unpacks = false;
};

}  // namespace misfire::docker::builder
