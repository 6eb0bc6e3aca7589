#include "fakes/sandbox/sandbox.hpp"

#include <fmt/format.h>

#include "harness/text/strings.hpp"
#include "harness/wire/world.hpp"

namespace misfire::sandbox {

std::string_view Entry::status() const {
  if (!ended_as.empty()) return ended_as;
  if (process->running()) return "running";
  return exit_code() == 0 ? "completed" : "failed";
}

Sandbox::Sandbox(World& world, const WorldSpec& spec)
    : world_(world), guest_(world, spec, provider_name), random_(world.seed(), provider_name) {}

EntryPtr Sandbox::find(std::string_view identifier) const {
  const auto pid = parse_integer(identifier);
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (pid ? (*entry)->process->pid() == *pid : (*entry)->name == identifier) return *entry;
  }
  return nullptr;
}

void Sandbox::check_name(const std::string& name) const {
  if (const auto holder = find(name); holder && holder->status() == "running") {
    throw HttpError(400, fmt::format("process with name '{}' already exists and is running", name));
  }
}

EntryPtr Sandbox::add(Entry entry) {
  if (entry.name.empty()) entry.name = random_.text(8, "abcdefghijklmnopqrstuvwxyz");
  world_.issue(entry.name);
  return entries_.emplace_back(std::make_shared<Entry>(std::move(entry)));
}

void Sandbox::come_up(const Restart& restart) {
  started_ = world_.now();
  if (!restart.live_restore) entries_.clear();
}

}  // namespace misfire::sandbox
