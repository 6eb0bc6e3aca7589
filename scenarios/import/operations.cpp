#include "scenarios/import/operations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fakes/providers.hpp"
#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

// A phrase's operation may end with "=" and a glob for the command.
std::optional<Naming> named_by_phrase(const Providers& providers, std::string_view words) {
  for (const auto phrases : {&ImportHints::phrases, &ImportHints::weak_phrases}) {
    for (const auto& provider : providers) {
      for (const auto& [phrase, operation] : provider.import_hints.*phrases) {
        if (!contains(words, phrase)) continue;
        const auto parts = split(operation, '=');
        return Naming{std::string(parts[0]),
                      fmt::format("the operation, as the evidence has no URL but mentions \"{}\"",
                                  phrase.substr(phrase.starts_with('/') ? 1 : 0)),
                      std::string(parts.size() > 1 ? parts[1] : ""),
                      phrases == &ImportHints::weak_phrases};
      }
    }
  }
  return std::nullopt;
}

// The fakes route by method and path. The rest is the least that makes such a request whole.
Request probe(std::string_view method, std::string_view path, const Fields& query, bool websocket) {
  Request request;
  request.method = method;
  request.path = path;
  for (const auto segment : split(path.substr(1), '/')) request.segments.emplace_back(segment);
  request.query = query;
  request.body = "{}";
  request.headers = {{"content-type", "application/json"}};
  if (websocket) {
    request.headers.emplace_back("upgrade", "websocket");
    request.headers.emplace_back("sec-websocket-key", std::string(22, 'A') + "==");
  }
  return request;
}

// Returns an empty name if the provider has no such route.
std::string operation_of(Provider& provider, const Request& request) {
  try {
    return std::string(provider.route(request).operation->name);
  } catch (const NotModelled&) {
    return {};
  } catch (const HttpError&) {
    return {};
  }
}

// Whether a segment reads as part of an API, and not as an id or a secret. It errs towards no,
// because a placeholder matches the word too.
bool is_fixed_word(std::string_view segment, std::string_view previous) {
  constexpr std::size_t longest_word = 14;
  constexpr std::size_t longest_segment = 24;
  if (segment.empty()) return true;
  if (segment.size() <= 3 && segment.starts_with('v') && parse_integer(segment.substr(1))) {
    return true;
  }
  const bool follows_collection = previous.ends_with('s') && !previous.ends_with("us");
  const bool follows_label = std::ranges::any_of(
      std::array{"token", "key", "secret", "password", "auth", "hook", "session"},
      [&](const char* label) { return previous.ends_with(label); });
  const bool joined = segment.find_first_of("-_") != std::string_view::npos;
  return !follows_collection && !follows_label &&
         segment.size() <= (joined ? longest_segment : longest_word) &&
         segment.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_") == std::string_view::npos;
}

OwnRoute generalised(std::string_view method, std::string_view path) {
  constexpr std::size_t most_segments = 12;
  constexpr std::size_t longest_name = 40;
  OwnRoute route{lowercase(method), method, ""};
  const auto segments = split(path.substr(1), '/');
  std::string_view previous;
  int ids = 0;
  for (std::size_t i = 0; i < std::min(segments.size(), most_segments); ++i) {
    const bool fixed = is_fixed_word(segments[i], previous);
    previous = fixed ? segments[i] : "";
    if (fixed) {
      route.path += fmt::format("/{}", previous);
      if (route.name.size() < longest_name) route.name += fmt::format("_{}", previous);
    } else {
      route.path += ++ids == 1 ? "/{id}" : fmt::format("/{{id{}}}", ids);
    }
  }
  if (segments.size() > most_segments) route.path += "/{rest...}";
  if (route.path.empty()) route.path = "/";
  return route;
}

}  // namespace

Operations::Operations(std::string_view evidence)
    : providers_(default_world().providers), world_(providers_, {}, Conditions{}) {
  const auto words = lowercase(evidence);
  by_words_ = named_by_phrase(providers_, words);
  for (auto& server : world_.servers()) {
    const auto& hints =
        std::ranges::find(providers_, server.name(), &ProviderSpec::name)->import_hints;
    const bool named =
        std::ranges::any_of(hints.names, [&](auto name) { return contains(words, name); });
    candidates_.push_back({&server, &hints, named});
  }
}

std::string Operations::ask_fakes(std::string_view method, std::string_view logged,
                                  bool websocket) {
  for (const auto& [server, hints, named] : candidates_) {
    for (const auto path : hints->paths ? hints->paths(logged, named) : std::vector{logged}) {
      auto operation =
          operation_of(server->provider(), probe(method, path, hints->query, websocket));
      if (!operation.empty()) return operation;
    }
  }
  return {};
}

std::string Operations::known_operation(std::string_view method, const Target& target) {
  auto operation = ask_fakes(method, target.path, target.websocket);
  if (operation.empty() && method == "GET")
    operation = ask_fakes(method, target.path, !target.websocket);
  return operation;
}

std::string Operations::declare(std::string_view method, std::string_view path) {
  auto route = generalised(method, path);
  auto& operation = declared_[fmt::format("{} {}", method, route.path)];
  if (!operation.empty()) return operation;
  if (const int uses = ++name_uses_[route.name]; uses > 1) route.name += fmt::format("-{}", uses);
  operation = route.operation();
  routes_.push_back(std::move(route));
  return operation;
}

Naming Operations::name(const Target& target) {
  if (!target.method.empty()) {
    auto operation = known_operation(target.method, target);
    return {operation.empty() ? declare(target.method, target.path) : std::move(operation)};
  }
  const auto guess = [](std::string_view method) {
    return fmt::format("the method, {}, which the evidence does not give", method);
  };
  for (const std::string_view method : {"POST", "GET", "PUT", "DELETE"}) {
    auto operation = known_operation(method, target);
    if (!operation.empty()) return {std::move(operation), guess(method)};
  }
  return {declare("POST", target.path), guess("POST")};
}

std::optional<Naming> Operations::guess(const Clue& clue) const {
  if (clue.has(sign::unnamed) && by_words_ && !by_words_->weak) return by_words_;
  if (!clue.call.empty() && (clue.operation.empty() || clue.has(sign::unnamed))) {
    return Naming{clue.call, "the operation, from the stack frames"};
  }
  if (!clue.operation.empty()) {
    return Naming{std::string(clue.operation), "the operation, from the kind of failure"};
  }
  for (const auto& provider : providers_) {
    const auto operation = provider.import_hints.websocket_operation;
    if (clue.has(sign::websocket) && !operation.empty())
      return Naming{std::string(operation), "the operation, as it is a WebSocket"};
  }
  return by_words_;
}

}  // namespace misfire::importer
