#include "cli/import/operations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fakes/providers.hpp"
#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

struct Hint {
  std::string_view words;  // In lower case.
  std::string_view operation;
};

// The first that the evidence has wins.
constexpr std::array hints{
    Hint{"docker exec", "docker.exec_start"},
    Hint{"in exec_start", "docker.exec_start"},
    Hint{"in exec_create", "docker.exec_create"},
    Hint{"in exec_inspect", "docker.exec_inspect"},
    Hint{"failed to start containers", "docker.start"},
    Hint{"docker start", "docker.start"},
    Hint{"docker run", "docker.create"},
    Hint{"docker create", "docker.create"},
    Hint{"docker pull", "docker.pull"},
    Hint{"docker logs", "docker.logs"},
    Hint{"docker wait", "docker.wait"},
    Hint{"docker inspect", "docker.inspect"},
    Hint{"docker ps", "docker.list"},
    Hint{"docker stop", "docker.stop"},
    Hint{"docker rm", "docker.remove"},
    Hint{"blaxel", "sandbox.exec"},
    Hint{"/e2b", "vm.exec"},
    Hint{"sprites", "vm.exec"},
    Hint{"kubectl", "vm.exec"},
    Hint{"kubernetes", "vm.exec"},
    Hint{"response from daemon", "docker.exec_create"},
    Hint{"bollard", "docker.exec_create"},
    Hint{"hyperlegacyerror", "docker.exec_create"},
    Hint{"docker", "docker.exec_create"},
    Hint{"websocket", "vm.exec"},
};

// The fakes route by method and path. The rest is the least that makes such a request whole.
Request probe(std::string_view method, std::string_view path, bool websocket) {
  Request request;
  request.method = method;
  request.path = path;
  for (const auto segment : split(path.substr(1), '/')) request.segments.emplace_back(segment);
  request.query = {{"cmd", "true"}, {"command", "true"}, {"stdout", "true"}, {"path", "/file"}};
  request.body = "{}";
  request.headers = {{"content-type", "application/json"}};
  if (websocket) {
    request.headers.emplace_back("upgrade", "websocket");
    request.headers.emplace_back("sec-websocket-key", std::string(22, 'A') + "==");
  }
  return request;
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
  mentions_docker_ = contains(words, "docker");
  mentions_blaxel_ = contains(words, "blaxel") || contains(words, ".bl.run");
  const auto* hint =
      std::ranges::find_if(hints, [&](const Hint& known) { return contains(words, known.words); });
  if (hint == hints.end()) return;
  by_words_ = {std::string(hint->operation),
               fmt::format("the operation, as the evidence has no URL but mentions \"{}\"",
                           hint->words.substr(hint->words.starts_with('/') ? 1 : 0))};
}

std::string Operations::ask_fakes(std::string_view method, std::string_view path, bool websocket) {
  const auto request = probe(method, path, websocket);
  for (auto& server : world_.servers()) {
    // Any service may have a /version or a /volumes/NAME.
    if (server.name() == "docker" && !mentions_docker_ && !path.starts_with("/v1.") &&
        !path.starts_with("/containers/")) {
      continue;
    }
    try {
      return std::string(server.provider().route(request).operation->name);
    } catch (const NotModelled&) {
      continue;
    } catch (const HttpError&) {
      continue;
    }
  }
  return {};
}

std::string Operations::known_operation(std::string_view method, const Target& target) {
  const std::string_view path = target.path;
  auto operation = ask_fakes(method, path, target.websocket);
  if (operation.empty() && method == "GET") operation = ask_fakes(method, path, !target.websocket);
  // Blaxel's gateway puts /WORKSPACE/sandboxes/NAME in front of a sandbox's own paths.
  constexpr std::string_view gateway = "/sandboxes/";
  if (operation.empty() && mentions_blaxel_ && contains(path, gateway)) {
    const auto own = path.find('/', path.find(gateway) + gateway.size());
    if (own != std::string_view::npos) operation = ask_fakes(method, path.substr(own), false);
  }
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
  if (!clue.operation.empty()) {
    return Naming{std::string(clue.operation), "the operation, from the kind of failure"};
  }
  if (clue.has(sign::websocket)) return Naming{"vm.exec", "the operation, as it is a WebSocket"};
  return by_words_;
}

}  // namespace misfire::importer
