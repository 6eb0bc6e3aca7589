#include "fakes/routes/read_routes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "fakes/routes/spec.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using namespace routes;
using Names = std::vector<std::string>;

constexpr std::array<std::pair<const char*, Action>, 5> actions{{{"creates", Action::creates},
                                                                 {"reads", Action::reads},
                                                                 {"updates", Action::updates},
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
    for (const char* key : {"command", "id", "cursor", "runs", "cwd", "env", "writes_file",
                            "content", "reads_file"}) {
      check_names(part(entry_, key), key, known_);
    }
    route_.command = entry_.value("command", "");
    known_on_arrival_ = known_;
    route_.when = read_tests(entry_, "");
    read_key();
    read_guest_work();
    for (const auto& address : fake_addresses) known_.emplace_back(address.variable);
    for (const auto& name : placeholders_in(entry_)) {
      if (const auto* address = find_address(name)) route_.addresses.push_back(address);
    }
    read_resource();
    if (route_.needs_resource()) known_on_arrival_ = known_;
    read_fields();
    read_feed();
    known_ = with(known_, {"boot", "size"});
    read_replies();
    route_.side_effect = entry_.value("side_effect", has_side_effect_by_default());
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
    if (has(known_, name) || std::ranges::count(reserved_names, name) > 0 ||
        find_address(name) != nullptr) {
      fail("path", fmt::format("{{{}}} already has a meaning; choose another name", name));
    }
    known_.push_back(name);
    if (name == "current") route_.has_current = false;
  }

  void read_resource() {
    for (const auto& [key, action] : actions) {
      if (!entry_.contains(key)) continue;
      if (route_.action != Action::none) {
        fail(key, "a route has only one of creates, reads, updates, deletes and lists");
      }
      route_.action = action;
      route_.kind = entry_.value(key, "");
      check_kind(key);
    }
    const bool lists = route_.action == Action::lists;
    const bool names_one = route_.action != Action::none && !lists;
    only_if(names_one, entry_, "", "id", R"(needs "creates", "reads", "updates" or "deletes")");
    only_if(lists, entry_, "", "item", R"(needs "lists")");
    auto with_resource =
        with(known_, has(known_, "id") ? Names{"created.NAME"} : Names{"id", "created.NAME"});
    if (route_.has_current) with_resource = with(with_resource, {"current", "current.NAME"});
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

  void read_fields() {
    const bool creates = route_.action == Action::creates;
    const bool updates = route_.action == Action::updates;
    only_if(creates && route_.id.empty(), entry_, "", "fresh_id",
            R"(needs "creates", on a route that is given no id)");
    const auto format = entry_.value("fresh_id", "hex");
    if (format != "hex") route_.id_format = format == "uuid" ? IdFormat::uuid : IdFormat::number;
    only_if(creates || updates, entry_, "", "sets", R"(needs "creates" or "updates")");
    route_.sets = entry_.value("sets", updates ? Tree("{body}") : Tree());
    check_names(route_.sets, "sets", known_);
  }

  void read_guest_work() {
    const char* work = nullptr;
    for (const char* key : {"runs", "writes_file", "reads_file"}) {
      if (!entry_.contains(key)) continue;
      if (work != nullptr) fail(key, "a route has only one of runs, writes_file and reads_file");
      work = key;
      if (entry_.value(key, "").empty()) fail(key, "expected text, such as {body.NAME}");
      for (const char* other : {"creates", "deletes", "lists", "feed"})
        only_if(!entry_.contains(other), entry_, "", key,
                fmt::format("does not go with \"{}\"", other));
    }
    route_.runs = entry_.value("runs", "");
    route_.writes_file = entry_.value("writes_file", "");
    route_.reads_file = entry_.value("reads_file", "");
    route_.cwd = entry_.value("cwd", "");
    route_.env = entry_.value("env", Tree());
    if (entry_.contains("content")) route_.content = entry_.value("content", "");
    only_if(work != nullptr, entry_, "", "cwd", R"(needs "runs", "writes_file" or "reads_file")");
    only_if(runs(), entry_, "", "env", R"(needs "runs")");
    only_if(!route_.writes_file.empty(), entry_, "", "content", R"(needs "writes_file")");
    for (const char* key : {"side_effect", "command"}) {
      only_if(!runs(), entry_, "", key,
              R"(does not go with "runs"; the rules in world.commands describe its commands)");
    }
    const auto results = runs()                      ? Names{"stdout", "stderr"}
                         : route_.reads_file.empty() ? Names{}
                                                     : Names{"content"};
    for (const auto& name : results) {
      if (has(known_, name))
        fail("path", fmt::format("{{{}}} already has a meaning; choose another name", name));
    }
  }

  bool runs() const { return !route_.runs.empty(); }

  void read_key() {
    if (!entry_.contains("idempotency_key")) return;
    auto& key = route_.idempotency_key;
    key = entry_.value("idempotency_key", "");
    if (is_placeholder_name(key)) key = "{header." + key + '}';
    if (placeholders_in(key).empty()) {
      fail("idempotency_key",
           "expected a header's name, such as X-Request-Id, or a placeholder, such as {body.key}");
    }
    check_names(key, "idempotency_key", known_);
  }

  Tests read_tests(const Tree& given, const std::string& prefix) const {
    Tests tests;
    for (const auto& [name, glob] : part(given, "when").items()) {
      const auto place = child_path(prefix + "when", name);
      if (placeholders_in('{' + name + '}') != Names{name})
        fail(place, "expected a placeholder's name with no braces, such as body.model");
      check_names('{' + name + '}', place, known_on_arrival_);
      tests.emplace_back(name, glob.get<std::string>());
    }
    return tests;
  }

  // What is deleted cannot be deleted again, and clearing up a twin is no duplicate. An update, a
  // write of a file and a question that is asked again all leave things as they were.
  bool has_side_effect_by_default() const {
    return route_.methods != "GET" && route_.methods != "HEAD" &&
           route_.action != Action::deletes && route_.action != Action::updates &&
           (route_.choice != Choice::by_turn || route_.action == Action::creates) && !runs() &&
           route_.writes_file.empty() && route_.reads_file.empty();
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
            R"(goes with "reads", but not with "creates", "updates", "deletes" or "lists")");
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
    const bool streamed = entry_.contains("stream");
    const char* name = streamed ? "stream" : "reply";
    const auto& given = part(entry_, name);
    const auto replies = given.is_array() ? given : Tree::array({given});
    for (const auto& reply : replies) {
      if (reply.contains("turn")) route_.choice = Choice::by_turn;
      if (reply.contains("when") && route_.choice == Choice::by_age)
        route_.choice = Choice::by_request;
    }
    route_.replies.reserve(replies.size());
    for (std::size_t i = 0; i < replies.size(); ++i) {
      const auto key = given.is_array() ? child_path(name, i) : name;
      auto reply = streamed ? read_stream(replies[i], key) : read_reply(replies[i], key);
      only_if(route_.choice == Choice::by_age, replies[i], key + '.', "from",
              R"(does not go in a list that has "when" or "turn")");
      check_order(reply, key);
      route_.replies.push_back(std::move(reply));
    }
  }

  void check_order(const Reply& reply, const std::string& key) const {
    const auto& earlier = route_.replies;
    if (route_.choice == Choice::by_age &&
        (earlier.empty() ? reply.from > Duration::zero() : reply.from <= earlier.back().from)) {
      fail(key, R"(the first reply has no "from", and each later one has a later "from"; )"
                R"(or else choose among them with "when" or "turn")");
    }
    const auto hides_it = [&](const Reply& other) {
      return other.when.empty() && (other.turn == 0 || other.turn == reply.turn);
    };
    if (route_.choice != Choice::by_age && std::ranges::any_of(earlier, hides_it))
      fail(key, "an earlier reply takes every request that this one would");
  }

  // The placeholders of a body or a record that is sent when the work has ended.
  Names known_at_end() const {
    return with(known_while_sending(), runs() ? Names{"exit", "stdout", "stderr"} : Names{"exit"});
  }

  Names known_while_sending() const {
    return route_.reads_file.empty() ? known_ : with(known_, {"content"});
  }

  Reply read_head(const Tree& given, const std::string& key, const char* content_type) const {
    Reply reply;
    reply.status = given.value("status", reply.status);
    reply.takes = read_duration(given, "takes");
    only_if(!runs(), given, key + '.', "takes",
            R"(does not go with "runs": a command takes its own time)");
    reply.from = read_duration(given, "from");
    reply.when = read_tests(given, key + '.');
    reply.turn = given.value("turn", 0);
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
    if (!route_.reads_file.empty()) return {};
    if (runs()) {
      return std::optional<Tree>(
          std::in_place,
          Tree::object({{"stdout", "{stdout}"}, {"stderr", "{stderr}"}, {"exit", "{exit}"}}));
    }
    if (!route_.writes_file.empty())
      return std::optional<Tree>(std::in_place, Tree::object({{"size", "{size}"}}));
    if (has(known_, "items")) return std::optional<Tree>(std::in_place, "{items}");
    if (route_.action == Action::none) return {};
    return std::optional<Tree>(std::in_place, Tree::object({{"id", "{id}"}}));
  }

  Reply read_reply(const Tree& given, const std::string& key) const {
    only_if(!given.contains("json"), given, key + '.', "text", R"(does not go with "json")");
    auto json = json_body(given);
    const bool sends_file = !route_.reads_file.empty() && !json && !given.contains("text") &&
                            given.value("status", 0) < 300 && !forbids_body(given);
    auto reply = read_head(given, key,
                           json                     ? "application/json"
                           : given.contains("text") ? "text/plain; charset=utf-8"
                           : sends_file             ? "application/octet-stream"
                                                    : nullptr);
    for (const char* body : {"text", "json"}) {
      only_if(!forbids_body(given), given, key + '.', body, "does not go with status 204 or 304");
      check_names(part(given, body), key + '.' + body, known_at_end());
    }
    reply.text = given.value("text", sends_file ? "{content}" : "");
    const auto used = placeholders_in(json ? *json : Tree(reply.text));
    reply.has_exit = has(used, "exit");
    reply.has_output = has(used, "stdout");
    reply.json = std::move(json);
    return reply;
  }

  const char* stream_type(const Tree& given) const {
    if (given.value("events", false)) return "text/event-stream";
    const auto& records =
        route_.feed.empty() ? part(given, "pieces") : world_["feeds"][route_.feed]["records"];
    const bool json = given.contains("stdout") ? !given["stdout"].is_string()
                                               : !records.empty() && !records.front().is_string();
    return json ? "application/x-ndjson" : "text/plain; charset=utf-8";
  }

  std::optional<Tree> read_record(const Tree& given, const std::string& key, const char* name,
                                  const Names& known) const {
    if (!given.contains(name)) return {};
    check_names(given[name], key + '.' + name, known);
    return std::optional<Tree>(std::in_place, given[name]);
  }

  void read_output_records(const Tree& given, const std::string& key, Reply& reply) const {
    for (const char* name : {"stdout", "stderr"})
      only_if(runs(), given, key + '.', name, R"(needs "runs")");
    reply.stdout_record = read_record(given, key, "stdout", with(known_, {"stdout"}));
    reply.stderr_record = read_record(given, key, "stderr", with(known_, {"stderr"}));
    if (!runs() || reply.stdout_record) return;
    if (reply.events || reply.stderr_record)
      fail(key,
           R"(give the record for the command's output, such as "stdout": {"out": "{stdout}"})");
    reply.stdout_record.emplace("{stdout}");
    reply.stderr_record.emplace("{stderr}");
  }

  Reply read_stream(const Tree& given, const std::string& key) const {
    const bool follows = !route_.feed.empty();
    for (const char* name : {"pieces", "takes"}) {
      only_if(!follows, given, key + '.', name, R"(does not go with "feed", which has its own)");
    }
    only_if(follows, given, key + '.', "replays", R"(needs "feed")");
    if (forbids_body(given)) fail(key + ".status", "a stream cannot have status 204 or 304");
    auto reply = read_head(given, key, stream_type(given));
    check_names(part(given, "pieces"), key + ".pieces", known_while_sending());
    reply.streamed = true;
    reply.pieces.assign(part(given, "pieces").begin(), part(given, "pieces").end());
    reply.final_record = read_record(given, key, "final", known_at_end());
    reply.error_record = read_record(given, key, "error", with(known_, {"message"}));
    reply.replays = given.value("replays", true);
    reply.events = given.value("events", false);
    reply.has_exit = has(placeholders_in(given), "exit");
    read_output_records(given, key, reply);
    return reply;
  }

  const Document& document_;
  const Tree& world_;
  const Tree& entry_;
  std::string place_;
  RouteSpec route_;
  Names known_{"query.NAME", "header.NAME", "body", "body.NAME"};  // The placeholders so far.
  Names known_on_arrival_;  // Placeholders that have a value before a reply is chosen.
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
