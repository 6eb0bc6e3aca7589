// The control API of `misfire serve`. docs/suites.md lists its routes.
#pragma once

#include <map>
#include <string>

#include "cli/serve/served_world.hpp"
#include "fakes/kit/document.hpp"

namespace misfire {

inline constexpr std::size_t world_limit = 128;

class ControlApi {
 public:
  // Makes the world "default". `hosts` are the values of Host that mean this server.
  ControlApi(Scenario scenario, std::vector<std::string> hosts);

  std::map<std::string, ServedWorld>& worlds() { return worlds_; }
  Response handle(const Request& request);

 private:
  void check_origin(const Request& request) const;
  Response route(const Request& request);
  Response create(const Request& request);
  Tree act(const std::string& id, const std::string& action, const std::string& body);
  Tree describe(const std::string& id);

  Scenario scenario_;
  std::vector<std::string> hosts_;
  std::map<std::string, ServedWorld> worlds_;
  std::size_t made_ = 0;
};

Response control_error(int status, std::string_view message);

}  // namespace misfire
