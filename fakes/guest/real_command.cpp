#include "fakes/guest/real_command.hpp"

#include <algorithm>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/modelled_programs.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

// "cat" for "/usr/bin/cat". A program of the user's own keeps its path.
std::string installed_name(const std::string& word) {
  const auto slash = word.rfind('/');
  const bool is_installed = word.starts_with('/') && word.substr(0, slash).ends_with("bin");
  return is_installed ? word.substr(slash + 1) : word;
}

const CommandRule* rule_for_real(const GuestSpec& spec, const std::string& text) {
  const auto rule = std::ranges::find_if(spec.commands, [&](const CommandRule& candidate) {
    return !candidate.match.empty() && glob_matches(candidate.match, text);
  });
  return rule == spec.commands.end() ? nullptr : &*rule;
}

bool is_among(std::string_view names, std::string_view name) {
  return std::ranges::count(split(names, ' '), name) > 0;
}

bool waits_for_commands(const Words& argv) {
  if (!is_shell(installed_name(argv[0]))) return false;
  for (std::size_t i = 1; i < argv.size(); ++i) {
    const auto& word = argv[i];
    if (!word.starts_with('-') || (!word.starts_with("--") && contains(word, "c"))) return false;
    i += is_among("--rcfile --init-file -o -O", word) ? 1 : 0;
  }
  return true;
}

}  // namespace

ProgramStart describe_unwatched(const GuestSpec& spec, const Command& command) {
  constexpr std::string_view only_read =
      "[ basename cat cmp cut date df diff dirname du echo false grep head hostname id ls md5sum "
      "printenv printf ps pwd readlink realpath seq sha256sum sleep stat tail test true uname wc "
      "which whoami";
  const auto name = command.words.empty() ? "" : installed_name(command.words[0]);
  ProgramStart start{.command = command.text, .executable = name};
  if (const auto* rule = rule_for_real(spec, command.text)) {
    const auto script = Script::from(*rule);
    start.rule = script.rule;
    start.same_as = script.same_as;
    start.side_effects = script.side_effects;
    start.optional = script.optional;
  } else if (name.empty() ||
             (!is_among(only_read, name) && !guest::default_rule_for(name, command.words, false))) {
    start.side_effects = start.opaque = true;
  }
  return start;
}

RealCommand describe_watched(const GuestSpec& spec, const Words& argv) {
  using enum RealCommand::Kind;
  auto start = describe_unwatched(spec, parse_command(argv));
  const auto kind = !start.rule.empty()                                                ? program
                    : waits_for_commands(argv)                                         ? session
                    : guest::find_modelled_program(installed_name(argv[0])) != nullptr ? utility
                                                                                       : program;
  return {kind, std::move(start)};
}

}  // namespace misfire
