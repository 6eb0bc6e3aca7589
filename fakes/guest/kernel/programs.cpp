#include "fakes/guest/kernel/programs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/rules/command.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

constexpr int most_interpreters = 4;
constexpr std::size_t steps_for_an_exec = 20;
constexpr std::string_view default_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// "cat" for "/usr/bin/cat". Any other path stays as it is.
std::string_view without_system_folder(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return path;
  for (const auto* folder : {"/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin"}) {
    if (path.substr(0, slash) == folder) return path.substr(slash + 1);
  }
  return path;
}

const CommandRule* rule_matching(const Kernel& kernel, const std::string& text) {
  const auto rule = std::ranges::find_if(kernel.rules(), [&](const CommandRule& candidate) {
    return !candidate.match.empty() && kernel.holds(candidate) &&
           glob_matches(candidate.match, text);
  });
  return rule == kernel.rules().end() ? nullptr : &*rule;
}

// Whether the rule is for one command of a list, as "pytest *" is in `pytest -q && printf END`. Its
// * then stands for that command's arguments, and the shell must run the rest.
bool is_about_one_step(const CommandRule& rule, const std::string& line) {
  if (!rule.match.ends_with('*') || rule.match.find_first_of(";&|\n") != std::string::npos)
    return false;
  const auto text = replace_all(replace_all(replace_all(line, "&&", "\n"), "||", "\n"), ";", "\n");
  const auto steps = split(text, '\n');
  const auto is_its = [&](std::string_view step) {
    const auto words = parse_shell_command(step).words;
    const bool is_the_shells =
        words.empty() ||
        std::ranges::count(split("cd export set source . for if while until case", ' '), words[0]) >
            0;
    return !is_the_shells && glob_matches(rule.match, with_spaces(words));
  };
  return !contains(line, "<<") && std::ranges::any_of(steps, is_its) &&
         !glob_matches(rule.match, std::string(trim(steps.back())));
}

bool is_declared_missing(const Kernel& kernel, std::string_view name) {
  return std::ranges::any_of(kernel.rules(), [&](const CommandRule& rule) {
    return rule.missing && kernel.holds(rule) &&
           glob_matches(rule.match.substr(0, rule.match.find(' ')), std::string(name));
  });
}

// A file that a client or the scenario put on the PATH.
std::optional<Place> on_path(FileTree& tree, const Caller& caller, const Environment& environment,
                             std::string_view name) {
  if (tree.is_pristine()) return std::nullopt;
  const auto variable = environment.find("PATH");
  constexpr std::size_t longest_variable = std::size_t{128} << 10;  // Linux passes on no more.
  const std::string_view folders = variable == environment.end() ? default_path : variable->second;
  for (const auto folder : split(folders.substr(0, longest_variable), ':')) {
    const auto path = path_in(folder.empty() ? "." : folder, name);
    auto place = tree.locate(path, caller, Follow::yes);
    if (!place || !place->node || !place->node->is(FileType::regular)) continue;
    if (place->node->from_image && place->name == name) continue;
    if (!place->node->allows(caller.user, Access::execute)) continue;
    place->path = path;
    return *place;
  }
  return std::nullopt;
}

// The words that run a text file. None for a binary one.
Words interpreter_of(std::string_view content) {
  const auto first_line = content.substr(0, std::min<std::size_t>(content.find('\n'), 256));
  if (contains(first_line, std::string_view("\0", 1))) return {};
  if (!first_line.starts_with("#!") || trim(first_line.substr(2)).empty()) return {"bash"};
  const auto line = trim(first_line.substr(2));
  const auto space = line.find_first_of(" \t");
  Words words{std::string(line.substr(0, space))};
  if (space != std::string_view::npos) words.emplace_back(trim(line.substr(space)));
  return words;
}

Resolution by_name(Kernel& kernel, std::string_view name, Words arguments) {
  if (const auto own = kernel.own_programs().find(name); own != kernel.own_programs().end()) {
    return {.program = own->second, .arguments = std::move(arguments)};
  }
  if (const auto utility = kernel.tree().find_program(name)) {
    return {.program = utility, .arguments = std::move(arguments)};
  }
  auto script = unmodelled_script(kernel, name, arguments);
  return {.script = std::move(script), .arguments = std::move(arguments)};
}

Resolution resolve_for_real(Kernel& kernel, const Caller& caller, const Environment& environment,
                            Words arguments) {
  if (auto played = played_for(kernel, arguments)) return std::move(*played);
  const auto word = arguments[0];
  const auto error = find_executable(kernel.tree(), caller, environment, word).error();
  if (error == ENOENT && word == image_command) return by_name(kernel, word, std::move(arguments));
  if (error != 0 && without_system_folder(word) != "sudo") return {error};
  return {.program = std::bind_front(&RealSide::run, kernel.real_side().get()),
          .arguments = std::move(arguments)};
}

Resolution resolve_within(Kernel& kernel, const Caller& caller, const Environment& environment,
                          Words arguments, int interpreters_left) {
  if (arguments.empty() || arguments[0].empty()) return {ENOENT};
  if (kernel.is_real()) return resolve_for_real(kernel, caller, environment, std::move(arguments));
  if (auto answer = by_scenario(kernel, arguments)) return std::move(*answer);
  auto& tree = kernel.tree();
  const auto word = arguments[0];
  std::optional<Place> file;
  if (!contains(word, "/")) {
    file = on_path(tree, caller, environment, word);
  } else if (!tree.is_pristine()) {
    auto place = tree.locate(word, caller, Follow::yes);
    if (!place && place.error() != ENOENT) return {place.error()};
    if (place->node) {
      file = std::move(*place);
      file->path = word;
    } else if (tree.was_removed(normal_path(caller.folder, word))) {
      return {ENOENT};
    }
  }
  if (!file) return by_name(kernel, without_system_folder(word), std::move(arguments));
  auto& node = *file->node;
  if (node.is(FileType::folder)) return {EISDIR};
  if (!node.allows(caller.user, Access::execute)) return {EACCES};
  if (node.from_image) return by_name(kernel, file->name, std::move(arguments));
  tree.catch_up(node);
  auto words = interpreter_of(node.bytes);
  if (words.empty()) return by_name(kernel, file->path, std::move(arguments));
  if (interpreters_left == 0) return {ELOOP};
  words.push_back(file->path);
  words.insert(words.end(), arguments.begin() + 1, arguments.end());
  return resolve_within(kernel, caller, environment, std::move(words), interpreters_left - 1);
}

}  // namespace

std::optional<Resolution> by_scenario(const Kernel& kernel, const Words& arguments) {
  if (kernel.rules().empty()) return std::nullopt;
  auto command = parse_command(arguments);
  if (command.words != arguments) {
    const auto* wrapper = rule_matching(kernel, with_spaces(arguments));
    if (wrapper != nullptr && wrapper->missing && wrapper != rule_matching(kernel, command.text)) {
      return Resolution{ENOENT};
    }
  }
  const auto* rule = rule_matching(kernel, command.text);
  if (rule == nullptr || (command.words.empty() && is_about_one_step(*rule, command.text)))
    return std::nullopt;
  if (rule->runs && kernel.is_real()) return std::nullopt;
  if (rule->missing && command.words == arguments) return Resolution{ENOENT};
  // The shell will find that out itself, and may have a way on, as in `rg x || grep x`.
  if (rule->missing && rule->match.find_first_of(";&|<>$") == std::string::npos) return {};
  auto script = Script::from(*rule);
  script.command = std::move(command.text);
  return Resolution{.script = std::move(script), .arguments = arguments};
}

std::optional<Resolution> played_for(Kernel& kernel, const Words& arguments) {
  if (auto answer = by_scenario(kernel, arguments)) return answer;
  const auto name = without_system_folder(arguments[0]);
  if (!kernel.own_programs().contains(name)) return std::nullopt;
  return by_name(kernel, name, arguments);
}

Result<std::string> find_executable(FileTree& tree, const Caller& caller,
                                    const Environment& environment, const std::string& word) {
  if (!contains(word, "/")) {
    const auto file = on_path(tree, caller, environment, word);
    return file ? Result(file->path) : Failure{ENOENT};
  }
  const auto place = tree.locate(word, caller, Follow::yes);
  if (!place || !place->node) return Failure{place ? ENOENT : place.error()};
  if (place->node->is(FileType::folder)) return Failure{EISDIR};
  return place->node->allows(caller.user, Access::execute) ? Result(word) : Failure{EACCES};
}

std::string executable_of(const Caller& caller, const std::string& word) {
  return contains(word, "/") ? std::string(without_system_folder(normal_path(caller.folder, word)))
                             : word;
}

Script unmodelled_script(Kernel& kernel, std::string_view name, const Words& arguments) {
  const bool other_data = kernel.world().conditions().other_data;
  auto script = default_rule_for(name, arguments, other_data);
  if (!script) script = opaque_script(other_data);
  script->command = with_spaces(arguments);
  return std::move(*script);
}

Resolution resolve(Kernel& kernel, const Caller& caller, const Environment& environment,
                   Words arguments) {
  return resolve_within(kernel, caller, environment, std::move(arguments), most_interpreters);
}

Task<int> exec_or_report_error(Process& process) {
  const auto error = co_await process.exec(process.arguments());
  const auto& words = process.arguments();
  const auto error_message =
      fmt::format("{}: {}\n", words.empty() ? "" : words[0], error_text(error));
  co_await process.print_error(error_message);
  co_return error == ENOENT ? 127 : 126;
}

Task<Errno> Process::exec(Words arguments) {
  step(steps_for_an_exec);
  auto found = resolve(state_.kernel, state_.caller, state_.environment, std::move(arguments));
  if (found.error != 0) co_return found.error;
  state_.row.arguments = std::move(found.arguments);
  state_.count_memory();
  step(state_.held.bytes() / bytes_per_step / 16);
  std::erase_if(state_.signal_actions,
                [](const auto& entry) { return entry.second == OnSignal::handle; });
  state_.pending_signals.clear();
  state_.next_program = found.script ? player_of(std::move(*found.script)) : found.program;
  co_await state_.kernel.pause(state_);
  co_return 0;
}

bool Process::has_rule(const Words& arguments) const {
  return by_scenario(state_.kernel, arguments).has_value();
}

std::optional<std::string> Process::find_command(std::string_view name) {
  auto& tree = state_.kernel.tree();
  if (name.empty() || is_declared_missing(state_.kernel, name)) return std::nullopt;
  if (contains(name, "/")) {
    const auto bare = without_system_folder(name);
    if (!bare.empty() && bare != name)
      return find_command(bare) ? std::optional(std::string(name)) : std::nullopt;
    const bool runs = files().status(name)->type == FileType::regular &&
                      files().access(name, Access::execute) == 0;
    return runs ? std::optional(std::string(name)) : std::nullopt;
  }
  if (const auto file = on_path(tree, state_.caller, state_.environment, name)) return file->path;
  if (name == "." || name == ".." || !tree.assume_program(name)) return std::nullopt;
  return path_in("/usr/bin", name);
}

}  // namespace misfire::guest
