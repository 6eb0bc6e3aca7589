#include "fakes/declared/service.hpp"

#include <fmt/format.h>

#include "harness/service/world_view.hpp"

namespace misfire::declared {
namespace {

constexpr std::size_t id_length = 12;

}  // namespace

Service::Service(WorldView& world) : world_(world), random_(world.seed(), provider_name) {
  reboot();
}

Instance* Service::find(std::string_view kind, std::string_view id) {
  for (auto& instance : instances_) {
    if (instance.kind == kind && instance.id == id) return &instance;
  }
  return nullptr;
}

Instance& Service::create(const std::string& kind, const std::string& id, const Data& body) {
  if (find(kind, id) != nullptr) {
    throw HttpError(409, fmt::format("{} {} already exists", kind, id));
  }
  const auto name = world_.record().issue(id.empty() ? random_.text(id_length) : id);
  return instances_.emplace_back(
      Instance{kind, name, body, world_.now(), world_.record().created(provider_name, kind, name)});
}

void Service::remove(const Instance& instance) {
  world_.record().removed(instance.resource);
  instances_.remove_if([&](const Instance& other) { return &other == &instance; });
}

Duration Service::age(const Instance* instance) const {
  return world_.now() - (instance != nullptr ? instance->born : world_.conditions().start);
}

std::size_t& Service::drained(const std::string& feed, Instance* instance) {
  return (instance != nullptr ? instance->drained : drained_)[feed];
}

JobPtr Service::job_for(const RouteSpec& route, std::string_view key) const {
  const auto found = keyed_.find({route.operation, std::string(key)});
  return found == keyed_.end() ? nullptr : found->second;
}

void Service::add(const RouteSpec& route, std::string_view key, const JobPtr& job) {
  running_.remove_if([](const JobPtr& other) { return !other->process->running(); });
  running_.push_back(job);
  if (!key.empty()) keyed_[{route.operation, std::string(key)}] = job;
}

void Service::reboot() {
  boot_ = world_.record().issue(random_.text(id_length));
}

// The resources go too: one that answers 404 cannot be removed, so it is not the client's leak.
void Service::forget() {
  keyed_.clear();
  while (!instances_.empty()) remove(instances_.front());
}

bool Service::kill(Kill::Then then) {
  if (dead_status_) return false;
  world_.record().note(provider_name,
                       then == Kill::Then::replaced ? "died, and was replaced" : "died");
  for (const auto& job : std::exchange(running_, {})) {
    job->lost = job->process->running();
    job->process->signal(Signal::kill, Cause::fault);
  }
  forget();
  reboot();
  if (then != Kill::Then::replaced) dead_status_ = then == Kill::Then::dead ? 502 : 404;
  return true;
}

}  // namespace misfire::declared
