// Reading a Dockerfile.
#pragma once

#include <map>

#include "fakes/guest/rules/command.hpp"

namespace misfire::docker::builder {

struct Instruction {
  // The value of the flag, or an empty string if it was not given.
  std::string flag(const std::string& name) const;

  std::string verb{};  // In lower case.
  std::string text{};  // As written, on one line.
  std::map<std::string, std::string> flags{};
  // For ENV and LABEL, names and values in turn. For HEALTHCHECK, its kind comes first.
  Words arguments{};
  bool is_list = false;  // The arguments were a JSON list, so a command needs no shell.
  bool expands = true;
};

struct Dockerfile {
  std::vector<Instruction> instructions;
  char escape = '\\';
};

// Throws HttpError with the daemon's error message for the file of that `name`, or NotModelled.
Dockerfile read_dockerfile(std::string_view text, std::string_view name);

}  // namespace misfire::docker::builder
