// The routes and feeds that a scenario declares. docs/own-api.md describes them.
#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fakes/declared/template.hpp"
#include "harness/service/message.hpp"
#include "misfire/duration.hpp"

namespace misfire::declared {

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

struct Reply {
  Duration from{};  // The age at which it takes over from the reply before it.
  int status = 200;
  Fields headers;
  Duration takes{};
  bool has_exit = false;  // It uses {exit}.

  std::optional<Data> json;
  std::string text;

  bool streamed = false;
  std::vector<Data> pieces;
  std::optional<Data> final_record;
  std::optional<Data> error_record;
  bool replays = true;
};

enum class Action { none, creates, reads, deletes, lists };

struct RouteSpec {
  std::string operation;  // http.NAME
  std::string about;
  std::string methods;
  std::string path;            // As the router takes it.
  std::vector<Reply> replies;  // In order of `from`, the first at zero.

  bool side_effect = false;
  std::string command;          // A pattern. Without it, the method and path name the work.
  std::string idempotency_key;  // A header's name, in lower case.

  Action action = Action::none;
  std::string kind;  // Of resource.
  std::string id;    // A pattern. Without it, a new resource gets a fresh id.
  Data item;         // The pattern for each resource in a list.

  std::string feed;
  std::string cursor;  // A pattern.
  bool drains = false;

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

}  // namespace misfire::declared
