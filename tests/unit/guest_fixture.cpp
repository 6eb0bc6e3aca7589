#include "tests/unit/guest_fixture.hpp"

#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/modelled_programs.hpp"
#include "harness/base/assert.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

void collect_files(FileTree& tree, const Node& folder, const std::string& prefix,
                   std::map<std::string, TrialFile>& found) {
  for (const auto& [name, node] : folder.children) {
    const auto status = tree.status_of(*node);
    found[prefix + name] = {status, node->bytes};
    collect_files(tree, *node, prefix + name + '/', found);
  }
}

void connect_streams(FirstProcess& first, const Trial& trial, Kernel& kernel, TrialResult& result) {
  const auto into = [](std::string& text) {
    return [&text](std::string_view bytes) { text += bytes; };
  };
  if (trial.terminal) {
    const auto interrupt = [&kernel](int group, int signal) {
      kernel.signal_each([&](const auto& process) { return process.row.group == group; }, signal,
                         Cause::client);
    };
    first.terminal =
        std::make_shared<Terminal>(Terminal::Wiring{into(result.out), into(result.out), interrupt});
    first.descriptors = {{0, first.terminal}, {1, first.terminal}, {2, first.terminal}};
    return;
  }
  const auto input = make_input_pipe(kernel.world().memory());
  MISFIRE_ASSERT(input.writer->write(trial.input, first.caller));
  first.descriptors = {
      {0, input.reader}, {1, make_sink(into(result.out))}, {2, make_sink(into(result.err))}};
}

}  // namespace

TrialResult run_in_guest(const Trial& trial) {
  TrialResult result;
  WorldView world(result.ledger, {});
  const auto id = world.record().guest_booted("test", "box");
  const auto kernel = std::make_shared<Kernel>(world, id, trial.rules,
                                               Disk{.files = &trial.scenario_files,
                                                    .host_name = "box",
                                                    .find_program = find_modelled_program});
  FirstProcess first{.arguments = trial.arguments,
                     .pid = world.next_pid(),
                     .caller = {assume_user(trial.user)},
                     .environment = trial.environment,
                     .program = trial.program};
  if (first.arguments.empty()) first.arguments = {"bash", "-c", trial.script};
  const Files files(kernel->tree(), first.caller);
  first.caller.folder = *files.enter(trial.folder);
  for (const auto& [path, content] : trial.files) {
    MISFIRE_ASSERT(files.make_folders(files.absolute(path + "/..")) == 0);
    MISFIRE_ASSERT(files.write(path, content) == 0);
  }
  first.caller.execution = world.record().command_started(id, trial.script, first.pid);
  first.on_exit = [&](const Exit& exit, Cause) {
    result.exit = exit.code;
    result.took = world.now();
  };
  connect_streams(first, trial, *kernel, result);
  auto& scheduler = world.scheduler();
  const auto terminal = kernel->launch(std::move(first))->terminal;
  if (terminal) scheduler.soon([&] { terminal->type(trial.input); });
  while (scheduler.next_due().value_or(Duration::max()) <= trial.timeout) scheduler.run_next();
  if (const auto folder = kernel->tree().locate(trial.folder, {}, Follow::yes)->node) {
    collect_files(kernel->tree(), *folder, "", result.files);
  }
  result.inconclusive_reasons = texts_of(result.ledger.inconclusive_reasons);
  return result;
}

}  // namespace misfire::guest
