#include "scenarios/import/explanations.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace misfire::importer {
namespace {

using namespace std::chrono_literals;
using Explanations = std::vector<Explanation>;

// A fake's replies are short, so a cut further in would never fire.
constexpr std::int64_t furthest_cut = 1024;
constexpr int most_times = 100;

Explanation by(const char* fault, Parameters with, std::string story,
               std::string_view suffix = {}) {
  return {{.fault = fault, .with = std::move(with)}, suffix, std::move(story)};
}

Parameters with(Parameters parameters, const char* name, Value value) {
  parameters.emplace(name, std::move(value));
  return parameters;
}

Parameters closing(const Clue& clue) {
  return clue.has(sign::reset) ? Parameters{{"close", "reset"}} : Parameters{};
}

Explanations broken_reply(const Failure& failure) {
  const auto& clue = failure.clue;
  const auto close = closing(clue);
  // The reply to a wait has one frame, which is the whole answer.
  if (failure.operation == "docker.wait") {
    return {by("cut", with(close, "after_frames", 0), "It took effect, and the reply broke off.")};
  }
  Explanations all;
  if (clue.received && *clue.received <= furthest_cut) {
    all.push_back(
        by("cut", with(close, "after_bytes", *clue.received),
           fmt::format("It took effect, and the reply broke off after {} bytes, as in the "
                       "evidence. This needs a reply that is longer than that.",
                       *clue.received),
           "-same-offset"));
  }
  all.push_back(by("cut", close, "It took effect, and the reply broke off at a guessed point."));
  // A WebSocket opens before its command starts.
  if (clue.has(sign::websocket) && failure.operation == "vm.exec") {
    all.push_back(by("exit_minus_one", {{"ran", false}},
                     "The socket opened, but broke before the command could start."));
    all.back().broken_transport = true;
  }
  return all;
}

Explanations silence(const Clue& clue) {
  if (clue.has(sign::mid_reply)) {
    return {by("stall", {{clue.has(sign::websocket) ? "after_frames" : "after_bytes", 1}},
               "It took effect, and the reply stopped at a guessed point.")};
  }
  Explanations all{
      by("stall", {}, "It took effect, and no reply came."),
      by("delay_request", {{"by", 1h}}, "It had not taken effect when the client gave up.")};
  if (clue.timeout) {
    all.push_back(by("delay_reply", {{"by", *clue.timeout + 5s}},
                     "It took effect, and the reply came just after the client gave up."));
  }
  return all;
}

Explanations error_status(const Clue& clue) {
  if (clue.status == 429) {
    return {by("throttle", {}, "It was throttled, for a guessed time, and had no effect.")};
  }
  const Parameters status{{"status", clue.status}};
  auto no_effect = by("error", status, "The error came first, and the request had no effect.");
  if (clue.status < 500) return {std::move(no_effect)};
  return {by("error", with(status, "after_effect", true), "It took effect, then the error came.",
             "-after-effect"),
          std::move(no_effect)};
}

Explanations explain_restart(const Clue& clue) {
  Parameters how{{"signal", clue.has(sign::graceful) ? "term" : "kill"}};
  if (clue.down) how.emplace("down", *clue.down);
  return {by("restart", with(how, "after_effect", true),
             "It took effect, then the daemon restarted.", "-after-effect"),
          by("restart", how, "The daemon restarted before it could take effect.")};
}

Explanations explain_forgotten_exec(const Failure& failure) {
  Explanations all{by("forget", {}, "The command ran, then the daemon forgot it."),
                   by("forget", {}, "The daemon forgot the command before it could start.")};
  all[0].fault.on = "docker.exec_inspect";
  all[1].fault.on = "docker.exec_start";
  if (!failure.operation_guessed) {
    all.erase(all.begin() + (failure.operation == "docker.exec_start" ? 0 : 1));
  }
  return all;
}

Explanations explain_name_taken() {
  Explanations all{by("lose_reply", {},
                      "An earlier create took effect and its reply was lost, so a retry finds the "
                      "name taken.")};
  all[0].fault.on = "docker.create";
  return all;
}

Explanations causes(const Failure& failure) {
  const auto& clue = failure.clue;
  switch (clue.symptom) {
    case Symptom::refused:
      return {by("refuse", {}, "Nothing was sent. How long the refusals last is a guess.")};
    case Symptom::refused_stream:
      return {
          by("reset_stream", {{"after_effect", false}},
             "The stream was refused, and had no effect. This needs the client to speak HTTP/2."),
          by("refuse", {}, "A refused connection stands in for it, for a client on HTTP/1.1.")};
    case Symptom::closed:
      if (clue.has(sign::mid_reply)) return broken_reply(failure);
      return {by("lose_reply", closing(clue), "It took effect, and the reply was lost."),
              by("drop_request", closing(clue),
                 clue.has(sign::reused)
                     ? "It had no effect: the pooled connection that it used had gone stale."
                     : "The request was lost, and had no effect.")};
    case Symptom::timed_out:
      return silence(clue);
    case Symptom::status:
      return error_status(clue);
    case Symptom::forgotten_exec:
      return explain_forgotten_exec(failure);
    case Symptom::name_taken:
      return explain_name_taken();
    case Symptom::restart:
      return explain_restart(clue);
    case Symptom::gone:
      return {by("kill", {{"then", "removed"}}, "The sandbox died, and was removed.")};
    case Symptom::none:
      break;
  }
  return {};
}

}  // namespace

std::string describe_symptom(const Clue& clue) {
  const bool mid_reply = clue.has(sign::mid_reply);
  switch (clue.symptom) {
    case Symptom::refused:
      return "no connection could be made";
    case Symptom::refused_stream:
      return "the server refused the stream";
    case Symptom::closed:
      return fmt::format("the connection {} {}", clue.has(sign::reset) ? "was reset" : "closed",
                         mid_reply ? "during the reply" : "before any reply");
    case Symptom::timed_out:
      return mid_reply ? "the reply went silent" : "no reply came in time";
    case Symptom::status:
      return fmt::format("the reply was a {}", clue.status);
    case Symptom::forgotten_exec:
      return "the daemon did not know an exec's id";
    case Symptom::name_taken:
      return "a container's name was taken";
    case Symptom::restart:
      return "the Docker daemon restarted";
    case Symptom::gone:
      return "the sandbox was gone";
    case Symptom::none:
      break;
  }
  return {};
}

std::vector<Explanation> explain(const Failure& failure) {
  const auto& clue = failure.clue;
  auto all = causes(failure);
  for (auto& explanation : all) {
    auto& fault = explanation.fault;
    if (fault.on.empty()) fault.on = failure.operation;
    fault.match = failure.match;
    // One lost create explains every conflict after it.
    if (clue.symptom == Symptom::name_taken) continue;
    const bool endless = clue.has(sign::persistent) || failure.times > most_times;
    fault.times = endless ? always : failure.times;
  }
  return all;
}

}  // namespace misfire::importer
