#include "fakes/declared/read_routes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "fakes/declared/spec.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using namespace declared;
using Names = std::vector<std::string>;

constexpr std::array<std::pair<const char*, Action>, 4> actions{{{"creates", Action::creates},
                                                                 {"reads", Action::reads},
                                                                 {"deletes", Action::deletes},
                                                                 {"lists", Action::lists}}};

bool has(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

Names with(Names names, const Names& more) {
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

class RouteReader {
 public:
  RouteReader(const Document& document, const Tree& world, std::size_t index)
      : document_(document),
        world_(world),
        entry_(world["routes"][index]),
        place_(child_path("world.routes", index)) {}

  RouteSpec read() {
    const auto name = entry_.value("name", "");
    if (!is_placeholder_name(name)) {
      fail("name", "a name starts with a letter, and has only letters, digits, _ and -");
    }
    route_.operation = "http." + name;
    route_.methods = entry_.value("method", "GET");
    route_.about = route_.methods + ' ' + entry_.value("path", "");
    read_path();
    for (const char* key : {"command", "id", "cursor"}) check_names(part(entry_, key), key, known_);
    route_.command = entry_.value("command", "");
    route_.idempotency_key = lowercase(entry_.value("idempotency_key", ""));
    if (entry_.contains("idempotency_key")) {
      check_header_name("idempotency_key", route_.idempotency_key);
    }
    read_resource();
    read_feed();
    // What is deleted cannot be deleted again, and clearing up a twin is no duplicate.
    route_.side_effect =
        entry_.value("side_effect", route_.methods != "GET" && route_.methods != "HEAD" &&
                                        route_.action != Action::deletes);
    known_ = with(known_, {"boot", "size"});
    read_replies();
    return std::move(route_);
  }

 private:
  [[noreturn]] void fail(const std::string& key, std::string_view message) const {
    document_.fail(place_ + '.' + key, message);
  }

  void only_if(bool allowed, const Tree& object, const std::string& prefix, const char* key,
               std::string_view condition) const {
    if (object.contains(key) && !allowed) {
      fail(prefix + key, fmt::format("\"{}\" {}", key, condition));
    }
  }

  // A name such as "body.NAME" in `known` stands for all that start with "body.".
  void check_names(const Tree& pattern, const std::string& key, const Names& known) const {
    for (const auto& name : placeholders_in(pattern)) {
      const auto dot = name.find('.');
      if (has(known, dot == std::string::npos ? name : name.substr(0, dot) + ".NAME")) continue;
      fail(key,
           fmt::format("{} (here there are {}; for the text itself, write {{{{{}}}}})",
                       unknown_name("placeholder", name, known), fmt::join(known, ", "), name));
    }
  }

  void check_header_name(const std::string& key, const std::string& name) const {
    if (!is_placeholder_name(name)) fail(key, "expected a header's name, such as X-Request-Id");
  }

  void read_path() {
    const auto path = entry_.value("path", "");
    if (!path.starts_with('/') || contains(path, "?")) {
      fail("path", "a path starts with / and has no query; {query.NAME} reads a parameter");
    }
    route_.path = path.substr(1);
    bool ended = false;
    for (auto text : split(route_.path, '/')) {
      if (ended) fail("path", "{NAME...} takes the rest of the path, so it must come last");
      while (text.find_first_of("{}") != std::string_view::npos) {
        if (ended) fail("path", "{NAME...} takes the rest of the path, so it must come last");
        text.remove_prefix(text.find_first_of("{}"));
        const auto placeholder = text.substr(0, text.find('}') + 1);
        ended = placeholder.ends_with("...}");
        read_placeholder(placeholder, ended);
        text.remove_prefix(placeholder.size());
      }
    }
  }

  void read_placeholder(std::string_view text, bool rest) {
    const std::string name(text.starts_with('{') ? text.substr(1, text.size() - (rest ? 5 : 2))
                                                 : "");
    if (!is_placeholder_name(name)) {
      fail("path", "a placeholder is a name in braces, as in /jobs/{id}/logs or /jobs/{id}:stop");
    }
    if (has(known_, name) || std::ranges::count(reserved_names, name) > 0) {
      fail("path", fmt::format("{{{}}} already has a meaning; choose another name", name));
    }
    known_.push_back(name);
  }

  void read_resource() {
    for (const auto& [key, action] : actions) {
      if (!entry_.contains(key)) continue;
      if (route_.action != Action::none) {
        fail(key, "a route has only one of creates, reads, deletes and lists");
      }
      route_.action = action;
      route_.kind = entry_.value(key, "");
      check_kind(key);
    }
    const bool lists = route_.action == Action::lists;
    const bool names_one = route_.action != Action::none && !lists;
    only_if(names_one, entry_, "", "id", R"(needs "creates", "reads" or "deletes")");
    only_if(lists, entry_, "", "item", R"(needs "lists")");
    const auto with_resource =
        with(known_, has(known_, "id") ? Names{"created.NAME"} : Names{"id", "created.NAME"});
    if (lists) {
      route_.item = entry_.contains("item") ? entry_["item"] : Tree("{id}");
      check_names(route_.item, "item", with_resource);
      known_.emplace_back("items");
    }
    if (!names_one) return;
    route_.id = entry_.value("id", has(known_, "id") ? "{id}" : "");
    if (route_.id.empty() && route_.action != Action::creates) {
      fail("path", fmt::format(R"(which {}? Put {{id}} in the path, or give "id")", route_.kind));
    }
    known_ = with_resource;
  }

  void check_kind(const char* key) const {
    if (route_.kind.empty()) fail(key, R"(expected a kind of resource, such as "sandbox")");
    Names created;
    for (const auto& other : world_["routes"]) {
      if (other.contains("creates")) created.push_back(other.value("creates", ""));
    }
    if (has(created, route_.kind)) return;
    fail(key, created.empty() ? R"(no route "creates" a resource)"
                              : unknown_name("kind of resource", route_.kind, created));
  }

  void read_feed() {
    const bool reads_feed = entry_.contains("feed");
    only_if(reads_feed, entry_, "", "cursor", R"(needs "feed")");
    only_if(reads_feed && !entry_.contains("cursor") && !entry_.contains("stream"), entry_, "",
            "drains", R"(needs "feed", and goes with neither "cursor" nor "stream")");
    only_if(route_.action == Action::none || route_.action == Action::reads, entry_, "", "feed",
            R"(goes with "reads", but not with "creates", "deletes" or "lists")");
    if (!reads_feed) return;
    route_.feed = entry_.value("feed", "");
    route_.cursor = entry_.value("cursor", "");
    route_.drains = entry_.value("drains", false);
    Names feeds;
    for (const auto& [name, feed] : part(world_, "feeds").items()) feeds.push_back(name);
    if (feeds.empty()) fail("feed", "there is no feed; declare it in world.feeds");
    if (!has(feeds, route_.feed)) fail("feed", unknown_name("feed", route_.feed, feeds));
    known_ = with(known_, {"items", "next", "done"});
  }

  void read_replies() {
    only_if(!entry_.contains("reply") && route_.methods != "HEAD", entry_, "", "stream",
            R"(goes with neither "reply" nor HEAD)");
    if (entry_.contains("stream")) return route_.replies.push_back(read_stream(entry_["stream"]));
    const auto& given = part(entry_, "reply");
    const auto replies = given.is_array() ? given : Tree::array({given});
    route_.replies.reserve(replies.size());
    for (std::size_t i = 0; i < replies.size(); ++i) {
      const auto key = given.is_array() ? child_path("reply", i) : "reply";
      auto reply = read_reply(replies[i], key);
      if (i == 0 ? reply.from > Duration::zero() : reply.from <= route_.replies.back().from) {
        fail(key, R"(the first reply has no "from", and each later one has a later "from")");
      }
      route_.replies.push_back(std::move(reply));
    }
  }

  Reply read_head(const Tree& given, const std::string& key, const char* content_type) const {
    Reply reply;
    reply.status = given.value("status", reply.status);
    reply.takes = read_duration(given, "takes");
    for (const auto& [name, value] : part(given, "headers").items()) {
      const auto place = child_path(key + ".headers", name);
      const auto lower = lowercase(name);
      auto text = value.get<std::string>();
      check_header_name(place, name);
      if (has({"content-length", "transfer-encoding", "connection"}, lower)) {
        fail(place, "misfire frames the reply, so it sets this header itself");
      }
      if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
        fail(place, "a header cannot hold a line break or another control character");
      }
      check_names(value, place, known_);
      if (lower == "content-type") content_type = nullptr;
      reply.headers.emplace_back(lower == "content-type" ? "Content-Type" : name, std::move(text));
    }
    if (content_type != nullptr) reply.headers.emplace_back("Content-Type", content_type);
    return reply;
  }

  static bool forbids_body(const Tree& given) {
    return given.value("status", 0) == 204 || given.value("status", 0) == 304;
  }

  std::optional<Tree> json_body(const Tree& given) const {
    if (given.contains("json")) return std::optional<Tree>(std::in_place, given["json"]);
    if (given.contains("text") || given.value("status", 0) >= 300 || forbids_body(given)) return {};
    if (has(known_, "items")) return std::optional<Tree>(std::in_place, "{items}");
    if (route_.action == Action::none) return {};
    return std::optional<Tree>(std::in_place, Tree::object({{"id", "{id}"}}));
  }

  Reply read_reply(const Tree& given, const std::string& key) const {
    only_if(!given.contains("json"), given, key + '.', "text", R"(does not go with "json")");
    auto json = json_body(given);
    auto reply = read_head(given, key,
                           json                     ? "application/json"
                           : given.contains("text") ? "text/plain; charset=utf-8"
                                                    : nullptr);
    for (const char* body : {"text", "json"}) {
      only_if(!forbids_body(given), given, key + '.', body, "does not go with status 204 or 304");
      check_names(part(given, body), key + '.' + body, with(known_, {"exit"}));
    }
    reply.from = read_duration(given, "from");
    reply.json = std::move(json);
    reply.text = given.value("text", "");
    reply.has_exit = has(placeholders_in(given), "exit");
    return reply;
  }

  Reply read_stream(const Tree& given) const {
    const bool follows = !route_.feed.empty();
    for (const char* key : {"pieces", "takes"}) {
      only_if(!follows, given, "stream.", key, R"(does not go with "feed", which has its own)");
    }
    only_if(follows, given, "stream.", "replays", R"(needs "feed")");
    if (forbids_body(given)) fail("stream.status", "a stream cannot have status 204 or 304");
    const auto& records = follows ? world_["feeds"][route_.feed]["records"] : part(given, "pieces");
    const bool json = !records.empty() && !records.front().is_string();
    auto reply =
        read_head(given, "stream", json ? "application/x-ndjson" : "text/plain; charset=utf-8");
    check_names(part(given, "pieces"), "stream.pieces", known_);
    check_names(part(given, "final"), "stream.final", with(known_, {"exit"}));
    check_names(part(given, "error"), "stream.error", with(known_, {"message"}));
    reply.streamed = true;
    reply.pieces.assign(part(given, "pieces").begin(), part(given, "pieces").end());
    if (given.contains("final")) reply.final_record.emplace(given["final"]);
    if (given.contains("error")) reply.error_record.emplace(given["error"]);
    reply.replays = given.value("replays", true);
    reply.has_exit = has(placeholders_in(given), "exit");
    return reply;
  }

  const Document& document_;
  const Tree& world_;
  const Tree& entry_;
  std::string place_;
  RouteSpec route_;
  Names known_{"query.NAME", "header.NAME", "body", "body.NAME"};  // The placeholders so far.
};

}  // namespace

std::shared_ptr<const Spec> read_routes(const Document& document, const Tree& world) {
  auto spec = std::make_shared<Spec>();
  for (const auto& [name, given] : part(world, "feeds").items()) {
    auto& feed = spec->feeds[name];
    feed.records.assign(given["records"].begin(), given["records"].end());
    feed.takes = read_duration(given, "takes");
  }
  for (std::size_t i = 0; i < part(world, "routes").size(); ++i) {
    auto route = RouteReader(document, world, i).read();
    if (std::ranges::count(spec->routes, route.operation, &RouteSpec::operation) > 0) {
      document.fail(child_path("world.routes", i) + ".name", "another route has this name");
    }
    spec->routes.push_back(std::move(route));
  }
  return spec;
}

}  // namespace misfire
