// The routes that look for files: by name, by fuzzy match and by content.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fakes/blaxel/routes.hpp"
#include "fakes/guest/walk.hpp"
#include "harness/base/strings.hpp"

namespace misfire::blaxel {
namespace {

using guest::Visited;

std::set<std::string> comma_list(std::string_view text) {
  std::set<std::string> items;
  for (const auto item : split(text, ',')) items.emplace(trim(item));
  return items;
}

// Nothing for 0, which stands for no limit.
std::optional<std::size_t> read_max_results(const Request& request, std::size_t fallback) {
  const auto text = request.parameter("maxResults");
  if (text.empty()) return fallback;
  const auto count = parse_integer(text).value_or(-1);
  if (count < 0) throw HttpError(400, fmt::format("invalid maxResults: {}", text));
  if (count == 0) return std::nullopt;
  return std::min<std::size_t>(count, 1000);
}

bool skips_hidden(const Request& request) {
  const auto asked = request.parameter("excludeHidden");
  return asked.empty() || asked == "true";
}

// The path in the request comes first, and can be excluded like any other.
std::vector<Visited> candidates(const Context& context, bool without_hidden) {
  const auto asked = context.request.parameter("excludeDirs");
  const auto excluded = comma_list(
      asked.empty() ? "node_modules,vendor,.git,dist,build,target,__pycache__,.venv,.next,coverage"
                    : asked);
  std::vector<Visited> found;
  const auto admit = [&](const Visited& entry) {
    if (without_hidden && entry.name.starts_with('.')) return false;
    if (entry.is_folder() && excluded.contains(entry.name)) return false;
    found.push_back(entry);
    return true;
  };
  const auto files = context.sandbox.guest().files();
  const auto path = absolute_path(context.id);
  if (const auto status = files.status(path, guest::Follow::no)) {
    const auto root = guest::start_of_walk(path, *status);
    if (admit(root) && root.is_folder()) guest::walk_below(files, root, admit);
  }
  return found;
}

const char* type_of(const Visited& entry) {
  return entry.is_folder() ? "directory" : "file";
}

void reply_matches(const Context& context, std::vector<Json> matches,
                   std::optional<std::size_t> most) {
  if (most && matches.size() > *most) matches.resize(*most);
  context.exchange->reply(json_response(200, {{"matches", matches}, {"total", matches.size()}}));
}

// fzf's score, as it is in a program that never sets up fzf's classes of characters: case counts,
// and the start of a word earns nothing. Nothing if `text` lacks the characters of `query` in
// order.
std::optional<int> fuzzy_score(std::string_view query, std::string_view text) {
  constexpr int for_match = 16;
  constexpr int for_neighbour = 4;
  constexpr int to_open_gap = 3;
  struct Cell {
    int score = 0;
    bool ends_in_match = false;
  };
  // Cell `at + 1` is for the query so far against the text up to `at`.
  std::vector<Cell> above(text.size() + 1);
  std::size_t from = 0;
  for (const char wanted : query) {
    const bool first = from == 0;
    from = text.find(wanted, from);
    if (from == std::string_view::npos) return std::nullopt;
    std::vector<Cell> row(above.size());
    for (auto at = from++; at < text.size(); ++at) {
      const int skipped = std::max(0, row[at].score - (row[at].ends_in_match ? to_open_gap : 1));
      const int matched =
          above[at].score + for_match + (above[at].ends_in_match ? for_neighbour : 0);
      const bool takes = text[at] == wanted && (first || matched >= skipped);
      row[at + 1] = {takes ? matched : skipped, takes};
    }
    above = std::move(row);
  }
  return std::ranges::max(above, {}, &Cell::score).score;
}

void require_ascii(std::string_view text, const char* what) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte > 127; }))
    throw NotModelled(fmt::format("{} that is not ASCII: {}", what, printable(text, 60)));
}

}  // namespace

void find_files(const Context& context) {
  const auto& request = context.request;
  const auto most = read_max_results(request, 20);
  const auto type = request.parameter("type").empty() ? "file" : request.parameter("type");
  if (type != "file" && type != "directory")
    throw HttpError(400, fmt::format("invalid search type: {}", type));
  const auto path = absolute_path(context.id);
  if (const auto error = context.sandbox.guest().files().probe(path, guest::Follow::no).error()) {
    throw HttpError(500, fmt::format("error walking directory: lstat {}: {}", path,
                                     lowercase(guest::error_text(error))));
  }
  const auto patterns = comma_list(request.parameter("patterns"));
  std::vector<Json> matches;
  for (const auto& entry : candidates(context, skips_hidden(request))) {
    const auto fits = [&](const std::string& pattern) { return glob_matches(pattern, entry.name); };
    if (type == type_of(entry) &&
        (entry.is_folder() || patterns.empty() || std::ranges::any_of(patterns, fits))) {
      matches.push_back({{"path", entry.relative}, {"type", type}});
    }
  }
  reply_matches(context, std::move(matches), most);
}

// The server takes the one path in the request for both the folder and the query.
void search_names(const Context& context) {
  const auto most = read_max_results(context.request, 20);
  const auto query = contains(context.request.path, "%2F") ? '/' + context.id : context.id;
  if (query.empty() || query == "/" || query == ".")
    throw HttpError(400, "query parameter is required in path");
  std::vector<Json> matches;
  for (const auto& entry : candidates(context, skips_hidden(context.request))) {
    if (entry.depth == 0) continue;
    require_ascii(entry.path, "a fuzzy search of a path");
    if (const auto score = fuzzy_score(query, entry.relative))
      matches.push_back({{"path", entry.relative}, {"score", *score}, {"type", type_of(entry)}});
  }
  std::ranges::stable_sort(matches, std::greater(),
                           [](const Json& match) { return match["score"].get<int>(); });
  reply_matches(context, std::move(matches), most);
}

void search_content(const Context& context) {
  const auto& request = context.request;
  const auto query = request.parameter("query");
  if (query.empty()) throw HttpError(400, "query parameter is required");
  const auto files = context.sandbox.guest().files();
  const auto path = absolute_path(context.id);
  if (files.status(path)->type != guest::FileType::folder)
    throw HttpError(400, "specified directory does not exist: " + path);
  // The server stops collecting once it has "no limit" of matches, which is after the first.
  const auto most = read_max_results(request, 100).value_or(1);
  constexpr std::size_t queue_size = 100;
  const bool exact = request.parameter("caseSensitive") == "true";
  if (!exact) require_ascii(query, "a search in any case for text");
  const auto folded = [&](std::string_view text) {
    return exact ? std::string(text) : lowercase(text);
  };
  const auto wanted = folded(query);
  const std::string pattern(request.parameter("filePattern"));

  Json matches;  // Null until something matches.
  std::string lines;
  std::size_t count = 0;
  bool is_final = true;
  for (const auto& entry : candidates(context, /*without_hidden=*/false)) {
    if (entry.status.type != guest::FileType::regular) continue;
    if (!pattern.empty() && !glob_matches(pattern, entry.name)) continue;
    is_final = is_final && entry.status.is_final;
    const auto content = files.read(entry.path);
    std::size_t number = 0;
    for (const auto line : split(*content, '\n')) {
      ++number;
      const auto column = folded(line).find(wanted);
      if (column == std::string::npos || ++count > most) continue;
      matches.push_back(
          {{"path", entry.relative}, {"line", number}, {"column", column + 1}, {"text", line}});
      lines.append(line) += '\n';
    }
  }
  // Nothing empties the queue of further matches, and the reply waits for those who fill it.
  if (count > most + queue_size) {
    return context.exchange->world().record().note(
        provider_name, fmt::format("never answers a search with {} matches, over {} past its limit",
                                   count, queue_size));
  }
  context.exchange->observe({Source::Kind::output, fmt::format("the search for {}", query)},
                            std::move(lines), is_final);
  context.exchange->reply(
      json_response(200, {{"query", query}, {"matches", matches}, {"total", matches.size()}}));
}

}  // namespace misfire::blaxel
