#include "harness/clients/children/child_recording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

using Acts = std::map<std::tuple<Duration, Recording::Event::Kind, std::size_t>, std::string>;

// Each thing that the program heard, with all that it did before.
std::vector<std::pair<Acts, Recording::Event>> turns_of(const ChildRecording& child) {
  std::vector<std::pair<Acts, Recording::Event>> turns(1);
  for (const auto& event : child.events) {
    if (is_an_act(event)) {
      turns.back().first[{event.at, event.kind, event.connection}] +=
          event.text.empty() ? std::to_string(event.value) : event.text;
    } else {
      turns.back().second = event;
      turns.emplace_back();
    }
  }
  return turns;
}

}  // namespace

bool is_an_act(const Recording::Event& event) {
  using enum Recording::Event::Kind;
  return event.kind != received && event.kind != closed && event.kind != signalled;
}

bool ChildRecording::agrees_with(const ChildRecording& other) const {
  return key == other.key && files == other.files && turns_of(*this) == turns_of(other);
}

std::uint64_t hash_of_file(files::View& view, const std::string& path, bool is_listed) {
  const auto entry = view.resolve(path, files::Follow::no).entry;
  auto hash = stable_hash(std::to_string(entry.type));
  if (is_listed && entry.is_folder() && view.lists_differently(entry)) {
    for (const auto& listed : view.list(entry, 0, SIZE_MAX)) hash = stable_hash(listed.name, hash);
  }
  if (!entry.is_regular() || !entry.is_elsewhere()) return hash;
  std::ifstream file(entry.real, std::ios::binary);
  return stable_hash(std::string(std::istreambuf_iterator(file), {}), hash);
}

Particulars::Particulars(const Fields& aliases, std::vector<std::string> environment)
    : environment_(std::move(environment)) {
  for (const auto& [alias, actual] : aliases)
    placeholders_.emplace_back(fmt::format("\1misfire {}\1", placeholders_.size()), actual);
  std::ranges::sort(environment_);
}

std::string Particulars::hide(std::string text) const {
  for (const auto& [placeholder, actual] : placeholders_)
    text = replace_all(text, actual, placeholder);
  return text;
}

std::string Particulars::restore(std::string text) const {
  for (const auto& [placeholder, actual] : placeholders_)
    text = replace_all(text, placeholder, actual);
  return text;
}

std::string Particulars::changes_in(const std::vector<std::string_view>& environment) const {
  std::vector<std::string> sorted(environment.begin(), environment.end());
  std::ranges::sort(sorted);
  std::vector<std::string> changes;
  std::ranges::set_symmetric_difference(sorted, environment_, std::back_inserter(changes));
  return hide(fmt::format("{}", fmt::join(changes, "\n")));
}

}  // namespace misfire
