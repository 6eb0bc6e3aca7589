#include "fakes/guest/rules/script.hpp"

#include <algorithm>

namespace misfire {

Duration piece_time(std::size_t index, std::size_t count, Duration takes) {
  return takes -
         takes / static_cast<Duration::rep>(count) * static_cast<Duration::rep>(count - 1 - index);
}

Script Script::printing(std::string out) {
  if (out.empty()) return {};
  return {.output = {{Channel::out, std::move(out)}}};
}

Script Script::from(const CommandRule& rule) {
  if (rule.missing) return {.output = {{Channel::err, "sh: 1: not found\n"}}, .exit = 127};
  Script script{.rule = rule.match,
                .same_as = rule.one_command ? rule.match : "",
                .exit = rule.exit,
                .takes = rule.forever ? std::nullopt : std::optional(rule.takes),
                .side_effects = !rule.repeatable,
                .ignores_term = rule.ignores_term,
                .optional = rule.optional,
                .files = rule.files};
  const auto spread = [&](Channel channel, const Pieces& pieces) {
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i].empty()) continue;
      script.output.push_back({channel, pieces[i], piece_time(i, pieces.size(), rule.takes)});
    }
  };
  spread(Channel::out, rule.out);
  spread(Channel::err, rule.err);
  std::ranges::stable_sort(script.output, {}, &Output::at);
  return script;
}

}  // namespace misfire
