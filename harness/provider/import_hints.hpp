// What helps `misfire import` to tell that a failure in a log was one of a provider's operations.
// Which operation a method and path is, it learns from the provider's own routes.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace misfire {

struct ImportHints {
  struct Phrase {
    std::string_view words;      // In lower case.
    std::string_view operation;  // May end with "=" and a glob for the command.
  };

  // For a failure with no URL. The first that the evidence has names the operation, and every
  // provider's `phrases` come before any `weak_phrases`.
  std::vector<Phrase> phrases{};
  std::vector<Phrase> weak_phrases{};
  // For a WebSocket with no URL.
  std::string_view websocket_operation{};

  // Words, in lower case, which show that the evidence is about this provider.
  std::vector<std::string_view> names{};
  // The paths to look up in the routes for a logged one, given whether the evidence has one of
  // those names. If unset, the path as it is.
  std::function<std::vector<std::string_view>(std::string_view path, bool named)> paths{};
  // What the routes demand of a query. The logged one is never read, as it may hold secrets.
  std::vector<std::pair<std::string, std::string>> query{};
};

}  // namespace misfire
