// How a container's files differ from its image's, and how much room files take.
#pragma once

#include "fakes/docker/daemon.hpp"

namespace misfire::docker {

struct ChangedFile {
  enum class Kind { modified, added, deleted };  // As the API numbers them.

  std::string path;
  Kind kind = Kind::modified;
  std::int64_t size = 0;
};

// A folder comes before what is in it. Mounts are left out.
std::vector<ChangedFile> changes_in(WorldView& world, const Container& container);
// The bytes in the files that it has added or modified.
std::int64_t size_of_changes(WorldView& world, const Container& container);
std::int64_t size_of_volume(const Volume& volume);

}  // namespace misfire::docker
