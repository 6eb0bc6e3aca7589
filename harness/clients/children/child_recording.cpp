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

// One thing that a program heard, and all that it did in answer.
struct Reaction {
  Recording::Event heard{};
  std::map<std::pair<Recording::Event::Kind, std::size_t>, std::string> acts{};
  Duration end{};

  bool is_like(const Reaction& other) const {
    // A runtime's threads may sleep for microseconds while they wait for each other.
    constexpr std::chrono::milliseconds tolerance(1);
    return std::tie(heard.kind, heard.connection, heard.value, acts) ==
               std::tie(other.heard.kind, other.heard.connection, other.heard.value, other.acts) &&
           abs(end - other.end) < tolerance;
  }
};

// A header may hold a random id, as for tracing. Each start has a recording of its own, so a replay
// does not repeat one, and the replies show whether it mattered.
std::string without_header_values(std::string_view sent) {
  std::string kept;
  for (const auto line : split(sent, '\n'))
    kept += line.ends_with('\r') ? line.substr(0, line.find(": ")) : line;
  return kept;
}

std::vector<Reaction> reactions_of(const ChildRecording& child) {
  std::vector<Reaction> reactions(1);
  for (const auto& event : child.events) {
    if (is_an_act(event)) {
      reactions.back().acts[{event.kind, event.connection}] +=
          event.text.empty() ? std::to_string(event.value) : event.text;
    } else {
      reactions.push_back({event});
    }
    reactions.back().end = event.at;
  }
  for (auto& reaction : reactions) {
    for (auto& [what, text] : reaction.acts) {
      if (what.first == Recording::Event::sent) text = without_header_values(text);
    }
  }
  return reactions;
}

}  // namespace

bool is_an_act(const Recording::Event& event) {
  using enum Recording::Event::Kind;
  return event.kind != received && event.kind != closed && event.kind != signalled;
}

bool ChildRecording::agrees_with(const ChildRecording& other) const {
  return key == other.key && files == other.files &&
         std::ranges::equal(reactions_of(*this), reactions_of(other), &Reaction::is_like);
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

Particulars::Particulars(const Fields& aliases, const Environment& usual, const Environment& given)
    : variables_(given.begin(), given.end()) {
  for (const auto& [alias, actual] : aliases)
    placeholders_.emplace_back(fmt::format("\1misfire {}\1", placeholders_.size()), actual);
  for (const auto& variable : usual) {
    usual_names_.insert(variable.substr(0, variable.find('=')));
    variables_.insert(variable);
  }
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
  std::set<std::string_view> removed(usual_names_.begin(), usual_names_.end());
  std::set<std::string_view> added;
  for (const auto variable : environment) {
    removed.erase(variable.substr(0, variable.find('=')));
    if (!variables_.contains(variable)) added.insert(variable);
  }
  return hide(fmt::format("{} {}", fmt::join(removed, " "), fmt::join(added, "\n")));
}

}  // namespace misfire
