// Fly's Sprites: a control plane, and a WebSocket for each command or one for many in turn.
#pragma once

#include <map>
#include <optional>

#include "fakes/kit/existence.hpp"
#include "fakes/kit/json_body.hpp"
#include "fakes/machine/fleet.hpp"

namespace misfire::vm::sprites {

class Service {
 public:
  Service(WorldView& world, Fleet& fleet, const std::optional<Words>& existing);

  // Returns nothing if the request is not for Sprites.
  std::optional<Route> route(const Request& request);

 private:
  struct Sprite {
    std::string id;
    Duration created{};
    Json settings;  // As its creator gave them.
  };

  std::optional<Route> route_control_plane(const Request& request);
  bool exists(const std::string& name) const;
  // Throws HttpError unless it exists, or can be taken to have been there all along.
  void require(const std::string& name);
  void add(const std::string& name, Json settings);
  Json describe(const std::string& name) const;

  Response create(const Request& request, const std::string& name);
  Response get(const Request& request, const std::string& name);
  Response remove(const Request& request, const std::string& name);
  Response list(const Request& request, const std::string& name);

  WorldView& world_;
  Fleet& fleet_;
  AssumedNames assumed_;
  Random random_;
  std::map<std::string, Sprite> sprites_;
};

// The routes inside one sprite. Nothing if the request is for something else.
std::optional<Route> route_commands(Fleet& fleet, const Request& request);

}  // namespace misfire::vm::sprites
