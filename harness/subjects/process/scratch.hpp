#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "harness/subjects/process/descriptor.hpp"

namespace misfire {

// A temporary folder that only this user can enter, removed with this object.
class Scratch {
 public:
  Scratch()
      : path_(std::filesystem::absolute(std::filesystem::temp_directory_path()) /
              "misfire-XXXXXX") {
    checked(mkdtemp(path_.data()) == nullptr ? -1 : 0, "making a temporary folder");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace misfire
