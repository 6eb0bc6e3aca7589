#include "scenarios/import/drafts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/kit/document.hpp"
#include "harness/base/strings.hpp"
#include "harness/report/json.hpp"
#include "scenarios/import/explanations.hpp"
#include "scenarios/import/readers.hpp"

namespace misfire::importer {
namespace {

constexpr std::size_t most_routes = 40;
constexpr std::int64_t longest_filler = 2048;

Tree route_json(const OwnRoute& route) {
  return {{"name", route.name},
          {"method", route.method},
          {"path", route.path},
          {"reply", {{"json", Tree::object()}}}};
}

// The reply has the framing, and if it is short the length, of the one that broke off.
Tree failed_route_json(const OwnRoute& route, const Clue& clue) {
  auto entry = route_json(route);
  if (clue.has(sign::chunked) && route.method != "HEAD") {
    entry.erase("reply");
    entry["stream"] = {{"pieces", {"{", "}"}}, {"takes", "1s"}};
  } else if (clue.length && *clue.length > 2) {
    const auto spaces = static_cast<std::size_t>(std::min(*clue.length, longest_filler) - 2);
    entry["reply"] = {{"text", '{' + std::string(spaces, ' ') + '}'}};
  }
  return entry;
}

// The client needs its other routes too. The first match wins, so the failed one leads.
Tree routes_json(const std::vector<OwnRoute>& routes, const OwnRoute* failed, const Clue& clue) {
  auto list = Tree::array();
  if (failed != nullptr) list.push_back(failed_route_json(*failed, clue));
  for (const auto& route : routes) {
    if (list.size() == most_routes) break;
    if (&route != failed) list.push_back(route_json(route));
  }
  return list;
}

std::vector<std::string> all_guesses(const Failure& failure, std::size_t variants, bool declares) {
  auto guesses = failure.guesses;
  if (variants > 1) guesses.emplace_back("what happened; the evidence fits each of the drafts");
  if (failure.times > 1 && !failure.clue.has(sign::persistent)) {
    guesses.push_back(fmt::format("that its {} reports were attempts in a row", failure.times));
  }
  if (failure.earlier > 0) {
    guesses.push_back(fmt::format(
        "that it hits the first such request; the evidence has {} before it, so \"nth\" may "
        "need to be {}",
        failure.earlier, failure.earlier + 1));
  }
  if (declares) {
    guesses.emplace_back(
        "the ids and replies in \"routes\", which the client must reach at MISFIRE_HTTP_URL");
  }
  return guesses;
}

// Puts the guesses above the faults, and finds the line to edit.
void annotate(Draft& draft, const std::vector<std::string>& guesses, bool operation_guessed) {
  std::string comments;
  for (const auto& guess : guesses)
    comments += fmt::format("\n  // Guessed: {}.", printable(guess));
  if (operation_guessed) {
    comments += "\n  // If the fault never fires, set \"on\" to an operation that the run lists.";
  }
  const auto faults = draft.text.rfind("\n  \"faults\": [");
  draft.text.insert(faults, comments);
  const auto on = draft.text.find("\"on\": ", faults + comments.size());
  draft.on_line = std::ranges::count(std::string_view(draft.text).substr(0, on), '\n') + 1;
}

}  // namespace

Drafts draft(const Failure& failure, const std::vector<OwnRoute>& routes,
             const TypedClient& client) {
  const auto& clue = failure.clue;
  const auto found = std::ranges::find(routes, failure.operation, &OwnRoute::operation);
  const auto* failed = found == routes.end() ? nullptr : &*found;
  const auto explanations = explain(failure);

  Drafts drafts;
  drafts.summary = fmt::format(
      "{} {} ({}): {}, on {}", clue.reader == har_reader ? "Entry" : "Line", clue.place,
      clue.reader, describe_symptom(clue),
      failed == nullptr ? failure.operation : fmt::format("{} {}", failed->method, failed->path));
  drafts.guesses = all_guesses(failure, explanations.size(), !routes.empty());
  for (const auto& [fault, suffix, story, broken_transport] : explanations) {
    auto& variant = drafts.variants.emplace_back();
    variant.name = fmt::format("{}-{}{}", fault.on, fault.fault, suffix);
    variant.story = story;
    auto about = fmt::format("An imported draft. {}. {}", drafts.summary, story);
    for (const auto& guess : drafts.guesses) about += fmt::format(" Guessed: {}.", guess);
    Tree scenario{{"misfire", format_version}, {"name", variant.name}, {"about", about}};
    if (!client.argv.empty()) {
      scenario["client"] = client.argv;
      scenario["workdir"] = client.workdir;
    }
    if (!routes.empty()) scenario["world"]["routes"] = routes_json(routes, failed, clue);
    if (broken_transport) scenario["world"]["vm"]["style"] = "e2b";
    scenario["faults"] = to_json(Plan{fault});
    variant.text = to_text(scenario);
    annotate(variant, drafts.guesses, failure.operation_guessed);
  }
  return drafts;
}

}  // namespace misfire::importer
