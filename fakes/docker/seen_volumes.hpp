// The volumes that a run made in a real daemon. The daemon answers alike whether it made a volume
// or found it, so its volumes are listed before each request that could make one.
#pragma once

#include <map>

#include "fakes/docker/real_daemon.hpp"

namespace misfire::docker {

class SeenVolumes {
 public:
  SeenVolumes(Recorder& record, RealDaemon& daemon) : record_(record), daemon_(daemon) {}

  // Before a request that can make or remove one.
  void look();
  // How many lists have come. What a request made is in none that came before it was passed on.
  std::size_t looks() const { return looks_; }
  void note_creation(std::string_view request, const Json& volume, std::size_t looks_before);
  // A container that has just been made from that request.
  void note_container(const std::string& id, std::string request, bool removes_itself,
                      std::size_t looks_before);
  void note_removal(const std::string& name);
  // At the end of the run. `is_gone` says so of a container.
  void ask_which_are_left(const std::function<bool(const std::string& id)>& is_gone);
  void remove_all();

 private:
  struct Made {
    std::string name;
    ResourceId resource;
    std::string goes_with;  // A container that takes it along as it removes itself.
    bool removed = false;
  };

  bool is_new(std::string_view request, const Json& volume, std::size_t looks_before) const;
  void add(const std::string& name, std::string goes_with = {});

  Recorder& record_;
  RealDaemon& daemon_;
  std::size_t looks_ = 0;
  // Volumes that the run is not known to have made, each with the number of lists before its first.
  std::map<std::string, std::size_t> others_;
  bool knows_others_ = true;  // No list has failed.
  std::deque<Made> made_;
};

}  // namespace misfire::docker
