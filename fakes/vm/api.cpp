// The VM provider: every protocol on one port. docs/fakes.md lists what is modelled.
#include "fakes/vm/api.hpp"

#include "fakes/guest/json_body.hpp"
#include "fakes/vm/sprites.hpp"

namespace misfire::vm {
namespace {

class Api final : public Provider {
 public:
  Api(World& world, const WorldSpec& spec) : fleet_(world, spec) {}

  Route route(const Request& request) override {
    if (auto route = route_sprites(fleet_, request)) return std::move(*route);
    throw NotModelled(request.method + ' ' + request.path);
  }

  Response error(int status, std::string_view message) const override {
    return json_response(status, {{"error", message}});
  }

  // The agent that carries commands restarts. The commands themselves run on.
  Duration stop(const Restart& /*restart*/) override { return {}; }
  void start(const Restart& /*restart*/) override {}
  void restart_inner_docker(const Restart& restart) override { fleet_.restart_docker(restart); }

 private:
  Fleet fleet_;
};

}  // namespace

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& spec) {
  return {.name = provider_name,
          .operations = {&exec_operation},
          .make = [spec](World& world) { return std::make_unique<Api>(world, *spec); },
          .variables = {"MISFIRE_VM_URL"}};
}

}  // namespace misfire::vm
