#include "fakes/docker/real_daemon.hpp"

#include <fmt/format.h>

#include "fakes/docker/routes.hpp"
#include "harness/base/json_limits.hpp"

namespace misfire::docker {

Json json_in(std::string_view text) {
  return over_json_limits(text) ? Json() : Json::parse(text, nullptr, false);
}

const Json& member(const Json& object, const char* name) {
  static const Json none;
  return object.is_object() && object.contains(name) ? object[name] : none;
}

std::string text_in(const Json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

bool fits_in_a_path(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char letter) {
    return letter > ' ' && letter != '?' && letter != '#';
  });
}

void RealDaemon::get(std::string path, Answered answered) {
  add({{"GET", std::move(path), {}, {}, {}, {}}, std::move(answered)});
}

void RealDaemon::remove(std::string path, bool may_be_going) {
  const auto check = [this, path, may_be_going](int status, const Json&) {
    if ((status != 0 && status < 400) || status == 404 || (status == 409 && may_be_going)) return;
    world_.record().warn("left_in_upstream",
                         fmt::format("a run left something in the real daemon: DELETE {} got {}",
                                     path, status == 0 ? "no answer" : std::to_string(status)));
  };
  add({{"DELETE", std::move(path), {}, {}, {}, {}}, check});
}

void RealDaemon::then(std::function<void()> action) {
  if (turns_.empty()) return action();
  // Answers still come after the run has ended, but the scheduler does nothing more.
  add({{},
       [this, action = std::move(action)](int, const Json&) { world_.scheduler().soon(action); }});
}

void RealDaemon::add(Turn turn) {
  turns_.push_back(std::move(turn));
  if (turns_.size() == 1) take_turns();
}

void RealDaemon::take_turns() {
  const auto on_end = [this](const Response& reply, bool /*whole*/) {
    turns_.front().answered(reply.status, json_in(reply.body));
    turns_.pop_front();
    if (!turns_.empty()) take_turns();
  };
  if (turns_.front().request.method.empty()) return on_end({}, true);
  world_.outside().servers->ask(provider_name, turns_.front().request, {.on_end = on_end});
}

}  // namespace misfire::docker
