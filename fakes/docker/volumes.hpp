// A daemon's volumes, and what its containers mount.
#pragma once

#include "fakes/docker/events.hpp"
#include "harness/sim/random.hpp"

namespace misfire::guest {
struct Storage;
}

namespace misfire::docker {

inline constexpr const char* anonymous_label = "com.docker.volume.anonymous";

struct Volume {
  static std::string path_of(const std::string& name) {
    return "/var/lib/docker/volumes/" + name + "/_data";
  }

  std::string name;
  Labels labels;
  Duration created{};
  ResourceId resource{};
  std::shared_ptr<guest::Storage> storage;
  std::set<std::string> users{};  // The ids of containers, running or not.
};

class Volumes {
 public:
  Volumes(WorldView& world, Events& events, std::string_view provider);

  const std::map<std::string, Volume, std::less<>>& all() const { return volumes_; }
  const Volume& get(std::string_view name) const;
  // One that exists is left as it is. An empty name asks for a new one.
  Volume& create(std::string name, Labels labels);
  void remove(const std::string& name);

  // Makes the volumes that are missing, and names the anonymous ones.
  void prepare(std::vector<MountPoint>& mounts);
  // Returns the target of a mount that puts a file on a folder, or a folder on a file.
  std::optional<std::string> mount(const std::string& container, const Guest& guest,
                                   const ContainerConfig& config);
  // For a container that has started or stopped. A tmpfs is emptied.
  void note_start(const std::string& container, const ContainerConfig& config);
  void note_stop(const std::string& container, const Guest& guest, const ContainerConfig& config);
  // For a container that is removed.
  void release(const std::string& container, const ContainerConfig& config, bool with_anonymous);

 private:
  WorldView& world_;
  Events& events_;
  std::string_view provider_;
  Random random_;
  std::map<std::string, Volume, std::less<>> volumes_;
  std::shared_ptr<guest::Storage> host_;
};

}  // namespace misfire::docker
