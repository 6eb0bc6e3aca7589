#include "fakes/guest/script.hpp"

#include <algorithm>

namespace misfire {

Script Script::printing(std::string out) {
  if (out.empty()) return {};
  return {.output = {{Channel::out, std::move(out)}}};
}

Script Script::failing(std::string err, int exit) {
  return {.output = {{Channel::err, std::move(err)}}, .exit = exit};
}

Script Script::from(const CommandRule& rule) {
  if (rule.missing)
    return {.output = {{Channel::err, "sh: 1: not found\n"}}, .exit = 127, .missing = true};
  Script script{.same_as = rule.one_command ? rule.match : "",
                .exit = rule.exit,
                .takes = rule.takes,
                .side_effects = !rule.repeatable,
                .ignores_term = rule.ignores_term,
                .modelled = false};
  const auto spread = [&](Channel channel, const Pieces& pieces) {
    const auto count = static_cast<Duration::rep>(pieces.size());
    auto still_to_come = count;
    for (const auto& piece : pieces) {
      const auto at = rule.takes - rule.takes / count * --still_to_come;
      if (!piece.empty()) script.output.push_back({channel, piece, at});
    }
  };
  spread(Channel::out, rule.out);
  spread(Channel::err, rule.err);
  std::ranges::stable_sort(script.output, {}, &Output::at);
  return script;
}

std::string Script::text(Channel channel) const {
  std::string all;
  for (const auto& piece : output) {
    if (piece.channel == channel) all += piece.bytes;
  }
  return all;
}

void Script::slow_down(const Slowdown& slowdown) {
  for (auto& piece : output) {
    if (piece.at == takes) piece.at += slowdown.by;
  }
  takes.value() += slowdown.by;
  ignores_term = ignores_term || slowdown.ignores_term;
}

}  // namespace misfire
