#include "fakes/blaxel/workspace.hpp"

#include <fmt/format.h>

#include "harness/provider/world_view.hpp"

namespace misfire::blaxel {

Hosted::Hosted(WorldView& world, const Settings& settings, Order wanted, bool seeded)
    : order(std::move(wanted)),
      created(world.now()),
      resource(world.record().created(provider_name, "sandbox", order.name, seeded)),
      sandbox(world, *settings.guest, settings.ports, order.name) {
  sandbox.environment = order.environment;
}

Workspace::Workspace(WorldView& world, const Settings& settings)
    : world_(world), settings_(settings), random_(world.seed(), "sandbox names") {
  for (const auto& name : settings.existing.value_or(std::vector<std::string>{})) {
    if (find(name) == nullptr) add({name}, /*seeded=*/true);
  }
}

Hosted* Workspace::find(std::string_view name) {
  for (auto& hosted : hosted_) {
    if (hosted.order.name == name && !hosted.removed()) return &hosted;
  }
  return nullptr;
}

Hosted* Workspace::find_or_assume(const std::string& name) {
  return assumed_.covers(name) ? &add({name}, /*seeded=*/true) : find(name);
}

std::vector<Hosted*> Workspace::all() {
  std::vector<Hosted*> listed;
  for (auto& hosted : hosted_) {
    if (!hosted.removed()) listed.push_back(&hosted);
  }
  return listed;
}

Hosted& Workspace::add(Order order, bool seeded) {
  never_assume(order.name);
  auto& hosted = hosted_.emplace_back(world_, settings_, std::move(order), seeded);
  hosted.serial = hosted_.size() - 1;
  return hosted;
}

Hosted& Workspace::create(Order order) {
  if (order.name.empty()) order.name = world_.record().issue("sandbox-" + random_.text(8));
  auto& hosted = add(std::move(order), /*seeded=*/false);
  if (const auto life = hosted.order.life) {
    hosted.expiry = world_.scheduler().after(*life, [this, &hosted] {
      world_.record().note(provider_name, hosted.order.name + " reached its ttl");
      remove(hosted);
    });
  }
  return hosted;
}

void Workspace::remove(Hosted& hosted) {
  hosted.sandbox.remove();
  release(hosted);
}

bool Workspace::kill(Hosted& hosted, Kill::Then then) {
  if (!hosted.sandbox.kill(then)) return false;
  if (hosted.removed()) release(hosted);
  return true;
}

void Workspace::release(const Hosted& hosted) {
  world_.scheduler().cancel(hosted.expiry);
  world_.record().removed(hosted.resource);
}

std::string Workspace::url_of(const Hosted& hosted) {
  if (gateway_port_ == 0) gateway_port_ = ports_.open(provider_name);
  return fmt::format("http://127.0.0.1:{}/{}/sandboxes/{}", gateway_port_, workspace_name,
                     hosted.order.name);
}

}  // namespace misfire::blaxel
