#include "fakes/kubernetes/listing.hpp"

#include "fakes/kubernetes/place.hpp"
#include "fakes/kubernetes/selector.hpp"
#include "fakes/kubernetes/status.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

// Where a page starts: after this key, in the cluster as it was at this version.
struct Position {
  std::int64_t version = 0;
  Key after;
};

// It is base64 for URLs, of JSON, as the real one is.
std::string token_for(const Position& position) {
  const auto text = base64_encode(to_wire(
      {{"rv", position.version}, {"space", position.after.space}, {"start", position.after.name}}));
  return replace_all(replace_all(text.substr(0, text.find('=')), "+", "-"), "/", "_");
}

Position read_token(const Kind* kind, std::string_view token) {
  const auto text = base64_decode(replace_all(replace_all(token, "-", "+"), "_", "/"));
  const auto fields = parse_object(text, "continue key is not valid");
  if (number_at(fields, "rv") <= 0) throw HttpError(400, "continue key is not valid");
  return {number_at(fields, "rv"), {kind, text_at(fields, "space"), text_at(fields, "start")}};
}

Position start_of_page(const Call& call, std::int64_t version) {
  const auto& store = call.cluster.store();
  if (const auto token = call.parameter("continue"); !token.empty()) {
    if (version != 0) throw HttpError(400, "a resource version is not allowed with continue");
    return read_token(call.key.kind, token);
  }
  demand_version(store, version);
  const auto match = call.parameter("resourceVersionMatch");
  const bool is_exact = match == "Exact" || (match.empty() && call.number("limit") > 0);
  return {version != 0 && is_exact ? version : store.version(), {call.key.kind}};
}

std::optional<std::int64_t> read_version(const Call& call) {
  const auto text = call.parameter("resourceVersion");
  return text.starts_with('-') ? std::nullopt : parse_integer(text.empty() ? "0" : text);
}

}  // namespace

void check_list_options(const Call& call, bool is_watch) {
  for (const char* name : {"limit", "timeoutSeconds"}) call.number(name);
  validate_options("ListOptions", call.options(), [&](const Place& options) {
    const auto match = options["resourceVersionMatch"];
    const auto initial = options["sendInitialEvents"];
    const auto version = options["resourceVersion"].text();
    const auto forbid_if = [&](bool is_wrong, std::string_view why) {
      if (is_wrong) match.refuse(Flaw::forbidden, why);
    };
    match.one_of(is_watch ? "NotOlderThan" : "Exact NotOlderThan");
    // For a watch from the start, the server fills in a match itself.
    forbid_if(options["continue"] && (match || (is_watch && read_version(call) == 0)),
              "not together with continue");
    if (is_watch) {
      forbid_if(initial && match.text() != "NotOlderThan", "sendInitialEvents needs NotOlderThan");
      forbid_if(match && !initial, "a watch needs sendInitialEvents for it");
    } else {
      forbid_if(match && version.empty(), "it needs a resourceVersion");
      forbid_if(match.text() == "Exact" && version == "0", "version 0 is never exact");
      if (initial) initial.refuse(Flaw::forbidden, "it is only for a watch");
    }
  });
}

std::int64_t version_asked_for(const Call& call) {
  if (const auto version = read_version(call)) return *version;
  throw ApiError(500, "resourceVersion: Invalid value: not a number");
}

void demand_version(const Store& store, std::int64_t version) {
  if (version > store.version()) throw ApiError::too_new(version, store.version());
}

Page page_for(const Call& call) {
  const Selector selector(call.key, call.request());
  check_list_options(call, /*is_watch=*/false);
  const auto version = read_version(call);
  if (!version) throw HttpError(400, "invalid resource version");
  auto position = start_of_page(call, *version);
  // The server's cache, which answers for any version, has no pages.
  const bool is_whole =
      call.parameter("resourceVersion") == "0" && call.parameter("continue").empty();
  const auto limit = is_whole ? 0 : call.number("limit").value_or(0);
  auto& record = call.exchange->world().record();
  Page page{{}, {{"resourceVersion", record.issue(std::to_string(position.version))}}};
  std::size_t remaining = 0;
  for (const auto& [key, object] : call.cluster.store().objects_at(position.version)) {
    if (!selector.scope().covers(key) || key <= position.after) continue;
    if (limit > 0 && std::ssize(page.objects) == limit) {
      ++remaining;
    } else if (selector.matches(key, *object)) {
      page.objects[key] = object;
    }
  }
  if (remaining == 0) return page;
  // A real server then sends the first page again and again.
  if (selector.scope().space != call.key.space)
    throw NotModelled("pages of a namespace that a field selects");
  position.after = page.objects.rbegin()->first;
  page.metadata["continue"] = record.issue(token_for(position));
  if (selector.takes_all()) page.metadata["remainingItemCount"] = remaining;
  return page;
}

}  // namespace misfire::vm::kubernetes
