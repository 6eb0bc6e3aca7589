#include "fakes/routes/service.hpp"

#include <fmt/format.h>

#include "fakes/kit/existence.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::routes {
namespace {

constexpr std::size_t id_length = 12;

}  // namespace

Service::Service(WorldView& world, const GuestSpec& guests)
    : world_(world), guest_spec_(guests), random_(world.seed(), provider_name) {
  reboot();
}

Instance* Service::find(std::string_view kind, std::string_view id) {
  for (auto& instance : instances_) {
    if (instance.kind == kind && instance.id == id) return &instance;
  }
  return nullptr;
}

std::string Service::fresh_id(IdFormat format) {
  if (format == IdFormat::hex) return random_.text(id_length);
  // Nine digits fit in any client's integer.
  if (format == IdFormat::number) return std::to_string(100'000'000 + random_.below(900'000'000));
  auto id = random_.text(36);
  for (const std::size_t dash : {8, 13, 18, 23}) id[dash] = '-';
  id[14] = '4';
  id[19] = '8';
  return id;
}

Instance& Service::create(const RouteSpec& route, const std::string& id, const Data& body) {
  const auto& kind = route.kind;
  if (find(kind, id) != nullptr) {
    throw HttpError(409, fmt::format("{} {} already exists", kind, id));
  }
  const auto name = world_.record().issue(id.empty() ? fresh_id(route.id_format) : id);
  auto& made = instances_.emplace_back(
      Instance{kind, name, body, world_.now(), world_.record().created(provider_name, kind, name)});
  if (route.id_format == IdFormat::number) made.shown_id = parse_integer(name).value_or(0);
  return made;
}

void Service::remove(const Instance& instance, Cause cause) {
  end_guest(instance.guest, cause);
  world_.record().removed(instance.resource);
  instances_.remove_if([&](const Instance& other) { return &other == &instance; });
}

const Guest& Service::guest_of(Instance* instance) {
  auto& guest = instance != nullptr ? instance->guest : own_guest_;
  if (guest == nullptr) {
    guest = &guests_.emplace_back(
        world_, guest_spec_, GuestSetup{provider_name, instance != nullptr ? instance->id : "api"});
  }
  return *guest;
}

void Service::end_guest(const Guest* guest, Cause cause) {
  if (guest == nullptr) return;
  guest->kill_all(cause);
  if (cause == Cause::fault) world_.record().guest_lost(guest->id());
}

Turns& Service::turns(const RouteSpec& route, const Instance* instance) {
  return turns_[{route.operation, instance != nullptr ? instance->id : ""}];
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
  while (!instances_.empty()) remove(instances_.front(), Cause::fault);
}

bool Service::kill(Kill::Then then) {
  if (dead_status_) return false;
  world_.record().note(provider_name,
                       then == Kill::Then::replaced ? "died, and was replaced" : "died");
  for (const auto& job : std::exchange(running_, {})) {
    job->lost = job->process->running();
    job->process->signal(Signal::kill, Cause::fault);
  }
  end_guest(std::exchange(own_guest_, nullptr), Cause::fault);
  forget();
  reboot();
  dead_status_ = status_after(then);
  return true;
}

}  // namespace misfire::routes
