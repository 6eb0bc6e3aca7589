// The instructions that only change an image's configuration.
#pragma once

#include "fakes/docker/dockerfile/dockerfile.hpp"
#include "fakes/docker/dockerfile/words.hpp"
#include "fakes/kit/json_body.hpp"

namespace misfire::docker::builder {

struct Settings {
  // Returns what it did, as an image's history shows it. Throws HttpError or NotModelled.
  std::string apply(const Instruction& instruction, const Expander& expand);
  // The command that a RUN, CMD or ENTRYPOINT gives.
  Words command_of(const Instruction& instruction) const;
  Words shell() const;

  Json config = Json::object();
  std::string author{};
  bool has_own_command = false;  // Otherwise an entrypoint does away with the base image's.
};

// For `commit`: each change is one or more lines of a Dockerfile.
Json with_changes(Json config, const Words& changes);

}  // namespace misfire::docker::builder
