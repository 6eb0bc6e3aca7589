#include "fakes/blaxel/sandbox.hpp"

#include <fmt/format.h>

#include "fakes/kit/existence.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::blaxel {

namespace {

Guest boot(WorldView& world, const GuestSpec& spec, const std::string& name) {
  return {world, spec, {provider_name, name, name.empty() ? "sandbox" : name}};
}

}  // namespace

Sandbox::Sandbox(WorldView& world, const GuestSpec& spec, const PortDelays& ports, std::string name)
    : world_(world),
      spec_(spec),
      ports_(ports),
      name_(std::move(name)),
      guest_(boot(world, spec, name_)),
      random_(world.seed(), provider_name) {}

std::optional<Duration> Sandbox::time_to_open(const std::vector<int>& ports) const {
  Duration longest = port_poll_interval;
  for (const int port : ports) {
    const auto found = ports_.find(port);
    if (found == ports_.end()) continue;
    if (!found->second) return std::nullopt;
    longest = std::max(longest, *found->second);
  }
  return longest;
}

EntryPtr Sandbox::find(std::string_view identifier) const {
  const auto pid = parse_integer(identifier);
  const auto found = by_identifier_.find(pid ? std::to_string(*pid) : std::string(identifier));
  return found == by_identifier_.end() ? nullptr : found->second;
}

void Sandbox::check_name(const std::string& name) const {
  if (const auto holder = find(name); holder && holder->status() == "running") {
    throw HttpError(400, fmt::format("process with name '{}' already exists and is running", name));
  }
}

EntryPtr Sandbox::add(ExecRequest request, ProcessPtr process) {
  if (request.name.empty()) request.name = random_.text(8, "abcdefghijklmnopqrstuvwxyz");
  world_.record().issue(request.name);
  auto entry = std::make_shared<Entry>(world_, guest_, std::move(request), std::move(process));
  ever_started_.push_back(entry);
  by_identifier_[std::to_string(entry->pid())] = entry;
  if (!parse_integer(entry->request().name)) by_identifier_[entry->request().name] = entry;
  return entries_.emplace_back(std::move(entry));
}

void Sandbox::forget() {
  entries_.clear();
  by_identifier_.clear();
}

void Sandbox::go_down() {
  for (const auto& entry : ever_started_) entry->server_stopped();
}

void Sandbox::come_up(const Restart& restart) {
  started_ = world_.now();
  upgrades_ = restart.live_restore ? upgrades_ + 1 : 0;
  if (!restart.live_restore) forget();
  // A delayed request may have started something while the server was down.
  for (const auto& entry : entries_) {
    if (!entry->tailed()) entry->adopt();
  }
}

void Sandbox::end_everything(Cause cause) {
  go_down();
  for (const auto& action : std::exchange(on_death_, {})) action(cause);
  guest_.kill_all(cause);
}

void Sandbox::remove() {
  if (!dead_status_) end_everything(Cause::client);
  dead_status_ = 404;
}

bool Sandbox::kill(Kill::Then then) {
  if (dead_status_) return false;
  const bool replaced = then == Kill::Then::replaced;
  world_.record().note(provider_name, concat({name_, name_.empty() ? "" : " ",
                                              replaced ? "died, and was replaced" : "died"}));
  end_everything(Cause::fault);
  world_.record().guest_lost(guest_.id());
  dead_status_ = status_after(then);
  if (!replaced) return true;
  guest_ = boot(world_, spec_, name_);

  come_up({});
  return true;
}

}  // namespace misfire::blaxel
