#include "fakes/docker/seen_volumes.hpp"

#include <set>

#include "fakes/docker/routes.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {

void SeenVolumes::look() {
  daemon_.get("/volumes", [this, known = made_.size()](int status, const Json& answer) {
    if (status != 200 || !answer.is_object() || !answer.contains("Volumes")) {
      knows_others_ = false;
      return record_.warn(
          "left_in_upstream",
          "the real daemon did not list its volumes, so those of a run may be left there, and "
          "no_leak did not judge them");
    }
    std::set<std::string> listed;
    for (const auto& volume : member(answer, "Volumes"))
      listed.insert(text_in(member(volume, "Name")));
    // A prune, or the removal of its container, may have taken it.
    for (std::size_t at = 0; at < known; ++at) {
      if (!made_[at].removed && !listed.contains(made_[at].name)) note_removal(made_[at].name);
    }
    for (const auto& made : made_) listed.erase(made.name);
    for (const auto& name : listed) others_.emplace(name, looks_);
    ++looks_;
  });
}

bool SeenVolumes::is_new(std::string_view request, const Json& volume,
                         std::size_t looks_before) const {
  const auto name = text_in(member(volume, "Name"));
  const auto other = others_.find(name);
  if (!knows_others_ || (other != others_.end() && other->second < looks_before)) return false;
  // A plugin can give a new volume storage that was there before, if the client names that.
  return member(volume, "Driver") == "local" || !contains(request, name);
}

void SeenVolumes::add(const std::string& name, std::string goes_with) {
  const auto is_it = [&](const Made& made) { return made.name == name && !made.removed; };
  if (!fits_in_a_path(name) || std::ranges::any_of(made_, is_it)) return;
  others_.erase(name);
  made_.push_back({name, record_.created(provider_name, "volume", name), std::move(goes_with)});
}

void SeenVolumes::note_creation(std::string_view request, const Json& volume,
                                std::size_t looks_before) {
  if (is_new(request, volume, looks_before)) add(text_in(member(volume, "Name")));
}

void SeenVolumes::note_container(const std::string& id, std::string request, bool removes_itself,
                                 std::size_t looks_before) {
  const auto note_mounts = [=, this, request = std::move(request)](int, const Json& answer) {
    for (const auto& mount : member(answer, "Mounts")) {
      if (member(mount, "Type") != "volume" || !is_new(request, mount, looks_before)) continue;
      const auto name = text_in(member(mount, "Name"));
      add(name, removes_itself && !contains(request, name) ? id : "");
    }
  };
  daemon_.get("/containers/" + id + "/json", note_mounts);
}

void SeenVolumes::note_removal(const std::string& name) {
  for (auto& made : made_) {
    if (made.name == name && !std::exchange(made.removed, true)) record_.removed(made.resource);
  }
}

void SeenVolumes::ask_which_are_left(const std::function<bool(const std::string&)>& is_gone) {
  for (const auto& made : made_) {
    if (made.removed) continue;
    daemon_.get("/volumes/" + made.name, [this, &made, is_gone](int status, const Json&) {
      if (status == 404 || is_gone(made.goes_with)) note_removal(made.name);
    });
  }
}

void SeenVolumes::remove_all() {
  for (const auto& made : made_) {
    if (!made.removed) daemon_.remove("/volumes/" + made.name, !made.goes_with.empty());
  }
}

}  // namespace misfire::docker
