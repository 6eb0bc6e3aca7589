// The one router. In a path such as "containers/{id}/json", "{id}" is one segment. One "{name...}"
// takes as many segments as the rest of the path leaves, which may be none.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace misfire {

using Segments = std::span<const std::string>;

struct Captures {
  std::vector<std::pair<std::string_view, std::string>> values;

  // What a placeholder matched, or an empty string if the path has no such placeholder.
  std::string operator[](std::string_view name) const;
};

std::optional<Captures> match_path(std::string_view path, Segments segments);
// `methods` is a list such as "GET HEAD".
bool allows_method(std::string_view methods, std::string_view method);

template <class Row>
struct Routed {
  const Row& row;
  Captures captures;
};

// The first row of `table` whose `methods` and `path` fit.
template <class Table>
auto find_route(const Table& table, std::string_view method, Segments segments)
    -> std::optional<Routed<std::remove_cvref_t<decltype(*std::begin(table))>>> {
  for (const auto& row : table) {
    if (!allows_method(row.methods, method)) continue;
    if (auto captures = match_path(row.path, segments)) return {{row, std::move(*captures)}};
  }
  return std::nullopt;
}

}  // namespace misfire
