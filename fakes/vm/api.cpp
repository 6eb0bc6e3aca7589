// The VM provider: every protocol on one port, and SSH on another. docs/vendors.md lists what is
// modelled.

#include "fakes/e2b/service.hpp"
#include "fakes/kit/fake.hpp"
#include "fakes/kit/json_body.hpp"
#include "fakes/kubernetes/routes.hpp"
#include "fakes/kubernetes/status.hpp"
#include "fakes/modal/service.hpp"
#include "fakes/sprites/service.hpp"
#include "fakes/ssh/service.hpp"
#include "fakes/vm/import_hints.hpp"

namespace misfire::vm {
namespace {

class Api final : public Provider {
 public:
  Api(WorldView& world, const Spec& spec, const kubernetes::Settings& cluster)
      : fleet_(world, spec),
        sprites_(world, fleet_, spec.sprites),
        modal_{world, fleet_, spec.style},
        cluster_(world, fleet_, cluster) {}

  Route route(const Request& request) override {
    if (request.over_ssh) return ssh_.route(request);
    if (auto route = e2b_.route(request)) return std::move(*route);
    if (auto route = modal_.route(request)) return std::move(*route);
    if (auto route = sprites_.route(request)) return std::move(*route);
    if (auto route = kubernetes::route(cluster_, request)) return std::move(*route);
    throw NotModelled(request.method + ' ' + request.path);
  }

  // A Kubernetes Status already has the `code` and `message` of E2B. Sprites adds `error`.
  Response error(int status, std::string_view message) const override {
    auto body = kubernetes::failure(status, message);
    body["error"] = message;
    return json_response(status, body);
  }

  // The agent that carries commands restarts. The commands themselves run on.
  Duration stop(const Restart& /*restart*/) override { return {}; }
  void start(const Restart& restart) override {
    if (!restart.live_restore) forget();
    cluster_.store().forget_history();
  }
  bool kill(const Kill& kill) override { return cluster_.kill(kill); }
  void forget() override {
    fleet_.forget_jobs();
    e2b_.watchers.clear();
    modal_.forget();
    cluster_.store().forget_history();
  }
  void restart_inner_service(const Restart& restart) override { fleet_.restart_docker(restart); }

 private:
  Fleet fleet_;
  e2b::Service e2b_{fleet_};
  ssh::Service ssh_{fleet_};
  sprites::Service sprites_;
  modal::Service modal_;
  kubernetes::Cluster cluster_;
};

Fields configure(const std::string& address, const std::string& folder) {
  auto variables = kubernetes::configure(address, folder);
  // Some releases of the SDK insist on this prefix and on hexadecimal digits.
  variables.emplace_back("E2B_API_KEY", "e2b_" + std::string(40, '0'));
  variables.emplace_back("MODAL_TOKEN_ID", "ak-misfire");
  variables.emplace_back("MODAL_TOKEN_SECRET", "as-misfire");
  // There is no such file. The user's own holds real credentials.
  variables.emplace_back("MODAL_CONFIG_PATH", folder + "/modal.toml");
  return variables;
}

ProviderSpec set_up(const WorldSettings& settings) {
  const auto style = part(settings.world, "vm").value("style", "modal");
  const auto spec = std::make_shared<Spec>(
      Spec{docker::read_spec(settings), style == "sail"    ? VmStyle::sail
                                        : style == "e2b"   ? VmStyle::e2b
                                        : style == "local" ? VmStyle::local
                                                           : VmStyle::modal});
  if (const auto& own = part(settings.world, "vm"); own.contains("sprites"))
    spec->sprites = own["sprites"].get<Words>();
  const auto cluster = std::make_shared<const kubernetes::Settings>(
      kubernetes::read_settings(settings.document, settings.world));
  return {.name = provider_name,
          .operations = operation::all(),
          .make = [=](WorldView& world) { return std::make_unique<Api>(world, *spec, *cluster); },
          .serves_tls = true,
          .serves_ssh = true,
          .variables = {"MISFIRE_VM_URL", "E2B_API_URL", "E2B_SANDBOX_URL", "MODAL_SERVER_URL"},
          .overriding_variables = {"e2b_*", "modal_*", "kubernetes_service_*", "ssh_auth_sock"},
          .configure = configure,
          .import_hints = import_hints()};
}

}  // namespace

Fake fake() {
  const auto style = shape::choice("style", {"modal", "sail", "e2b", "local"})
                         .as("style", "how a lost transport shows");
  const auto sprites = shape::list(shape::text()).as("sprites", "the only sprites at the start");
  return {{shape::object({style, sprites}).as("vm", "the VMs"), kubernetes::settings_shape()},
          set_up};
}

}  // namespace misfire::vm
