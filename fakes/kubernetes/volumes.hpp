// A pod's volumes. They outlive its containers.
#pragma once

#include "fakes/kubernetes/launch.hpp"

namespace misfire::vm::kubernetes {

class Volumes {
 public:
  // Fills those that come from a ConfigMap or a Secret. Throws MissingInput.
  Volumes(const Store& store, const Json& pod);

  // Throws NotModelled.
  void mount(const Guest& guest, const Json& container);

 private:
  struct File {
    std::string bytes;
    unsigned mode = 0;
  };
  struct Volume {
    std::map<std::string, File> files{};
    bool is_writable = true;
    bool was_mounted = false;
  };

  std::map<std::string, Volume> volumes_;
};

}  // namespace misfire::vm::kubernetes
