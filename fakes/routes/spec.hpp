// The routes and feeds that a scenario declares. docs/own-api.md describes them.
#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fakes/routes/addresses.hpp"
#include "fakes/routes/template.hpp"
#include "harness/provider/message.hpp"
#include "misfire/duration.hpp"

namespace misfire::routes {

inline constexpr std::string_view provider_name = "http";
// No part of a path may be called one of these.
inline constexpr std::array<const char*, 11> reserved_names{"query", "header", "body",   "created",
                                                            "items", "next",   "done",   "exit",
                                                            "size",  "boot",   "message"};

// Records that appear one at a time, evenly over `takes`.
struct Feed {
  std::vector<Data> records;
  Duration takes{};

  Duration due(std::size_t index) const {
    const auto count = static_cast<Duration::rep>(records.size());
    return takes - takes / count * (count - 1 - static_cast<Duration::rep>(index));
  }
};

// Each names a placeholder, and gives a glob that its text must match.
using Tests = std::vector<std::pair<std::string, std::string>>;

struct Reply {
  Tests when;
  int turn = 0;     // 0 for any.
  Duration from{};  // The age at which it takes over from the reply before it.
  int status = 200;
  Fields headers;
  Duration takes{};
  bool has_exit = false;    // The reply uses {exit}.
  bool has_output = false;  // The reply uses {stdout}.

  std::optional<Data> json;
  std::string text;

  bool streamed = false;
  std::vector<Data> pieces;
  std::optional<Data> final_record;
  std::optional<Data> error_record;
  std::optional<Data> stdout_record;
  std::optional<Data> stderr_record;
  bool replays = true;
  bool events = false;  // A record of JSON goes as a server-sent event.
};

enum class Action { none, creates, reads, updates, deletes, lists };
enum class IdFormat { hex, uuid, number };
// How one of a route's replies is chosen.
enum class Choice { by_age, by_request, by_turn };

struct RouteSpec {
  std::string operation;  // http.NAME
  std::string about;
  std::string methods;
  std::string path;  // As the router takes it.
  Tests when;
  std::vector<Reply> replies;  // By age: in order of `from`, the first at zero.
  Choice choice = Choice::by_age;
  std::vector<const FakeAddress*> addresses;  // The fakes' addresses that the route's patterns use.

  bool side_effect = false;
  std::string command;          // A pattern. Without it, the method and path name the work.
  std::string idempotency_key;  // A pattern.

  Action action = Action::none;
  std::string kind;  // The kind of resource.
  std::string id;    // A pattern. Without it, a new resource gets a fresh id.
  Data item;         // The pattern for each resource in a list.
  Data sets;         // The pattern for the fields that it gives its resource.
  IdFormat id_format = IdFormat::hex;
  bool has_current = true;  // False if `current` is the name of a part of the path.

  // Patterns for its work in a guest.
  std::string runs;
  std::string cwd;
  Data env;
  std::string writes_file;
  std::optional<std::string> content;
  std::string reads_file;

  std::string feed;
  std::string cursor;  // A pattern.
  bool drains = false;

  bool needs_resource() const {
    return action == Action::reads || action == Action::updates || action == Action::deletes;
  }

  const Reply& reply_at(Duration age) const {
    auto reply = replies.rbegin();
    while (reply->from > age) ++reply;
    return *reply;
  }
};

struct Spec {
  std::list<RouteSpec> routes;
  std::map<std::string, Feed> feeds;
};

}  // namespace misfire::routes
