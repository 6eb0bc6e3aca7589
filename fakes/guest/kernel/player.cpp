// Plays a program that a rule answers, or an opaque one.
#include <algorithm>

#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/programs.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

void take_slowdown(Line& line, Script& script) {
  if (!line.slowdown || !script.takes) return;
  const auto [by, ignores_term] = *std::exchange(line.slowdown, std::nullopt);
  for (auto& piece : script.output) {
    if (piece.at == *script.takes) piece.at += by;
  }
  *script.takes += by;
  script.ignores_term = script.ignores_term || ignores_term;
}

std::vector<std::pair<std::string, std::string>> files_given_to(ProcessState& state) {
  std::vector<std::pair<std::string, std::string>> files;
  auto& tree = state.kernel.tree();
  for (const auto& word : state.row.arguments) {
    if (tree.is_pristine()) break;
    const auto node = tree.locate(word, state.caller, Follow::yes)->node;
    if (!node || !node->is(FileType::regular) || node->from_image) continue;
    if (node->host) tree.catch_up(*node);
    // A real process may have ended by now, and its work has its own limits.
    if (!state.pass_signal) state.process.count_bytes(node->bytes.size());
    // What time alone changes says nothing about which program this is.
    if (!node->grows) files.emplace_back(word, node->bytes);
  }
  const auto input = state.process.descriptor(0);
  if (const auto rest = input ? input->rest() : std::nullopt; rest && !rest->empty()) {
    state.process.count_bytes(rest->size());
    files.emplace_back("<", *rest);
  }
  return files;
}

// The scenario says that they get written, so no permission stands in the way.
void write_results(ProcessState& state, const Script& script) {
  auto& tree = state.kernel.tree();
  auto caller = state.caller;
  caller.user.overrides_permissions = true;
  const Files files(tree, caller);
  for (const auto& [path, content] : script.files) {
    tree.assume_folder(files.absolute(path + "/.."), state.caller.user);
    files.write(path, content);
  }
}

Task<int> play(Process& process, Script& script) {
  auto& state = process.state();
  state.script = &script;
  state.line->player = state.weak_from_this();
  // A program's input is part of its identity: `echo A | psql` is not `echo B | psql`.
  if (const auto input = process.descriptor(0); input && input->make_room()) {
    co_await state.kernel.give_way(state);
  }
  take_slowdown(*state.line, script);
  if (auto& failure = state.line->fails_with;
      failure && (failure->of_a_repeatable ? !script.side_effects && !script.rule.empty()
                                           : script.side_effects))
    script.exit = std::exchange(failure, std::nullopt)->exit_code;
  if (state.kernel.world().conditions().no_data)
    std::erase_if(script.output, [](const Output& piece) { return piece.channel == Channel::out; });
  state.record = record_program(state, {.command = script.command,
                                        .rule = script.rule,
                                        .same_as = script.same_as,
                                        .side_effects = script.side_effects,
                                        .optional = script.optional,
                                        .opaque = script.opaque});
  if (script.ignores_term) process.set_on_signal(SIGTERM, OnSignal::ignore);
  // A script's exit code is given, and does not depend on which program reads its output.
  const auto on_broken_pipe = process.on_signal(SIGPIPE);
  const auto started = process.now();
  if (script.takes) state.ends_at = started + *script.takes;
  for (const auto& piece : script.output) {
    while (process.now() < started + piece.at) {
      co_await state.kernel.pause(state, started + piece.at);
    }
    const auto output = process.descriptor(static_cast<int>(piece.channel));
    process.set_on_signal(SIGPIPE,
                          output && output->leaves_the_guest() ? on_broken_pipe : OnSignal::ignore);
    co_await process.write(output, piece.bytes);
    ++state.pieces_played;
  }
  while (!state.ends_at || process.now() < *state.ends_at) {
    co_await state.kernel.pause(state, state.ends_at);
  }
  while (state.line->input_delayed) co_await state.kernel.pause(state);
  if (script.exit == 0 && !script.files.empty()) write_results(state, script);
  state.script = nullptr;
  co_return script.exit;
}

}  // namespace

std::optional<ProgramId> record_program(ProcessState& process, ProgramStart start) {
  if (!process.caller.execution) return std::nullopt;
  auto& kernel = process.kernel;
  start.guest = kernel.id();
  start.execution = *process.caller.execution;
  start.executable =
      executable_of(process.caller, start.command.substr(0, start.command.find(' ')));
  start.files = files_given_to(process);
  kernel.tree().flush();
  kernel.world().memory().keep(2 * sizeof start + start.command.size() + start.executable.size());
  return kernel.world().record().program_started(std::move(start));
}

Task<int> run_as_unmodelled(Process& process) {
  auto script =
      unmodelled_script(process.state().kernel, process.arguments()[0], process.arguments());
  co_return co_await play(process, script);
}

Program player_of(Script script) {
  return [script = std::move(script)](Process& process) mutable { return play(process, script); };
}

}  // namespace misfire::guest
