#include "scenarios/suite/runners/scripted_runner.hpp"

namespace misfire::suite {
namespace {

// They decide how a test's code is loaded, and which tests run.
constexpr const char* node_flags_with_values =
    "--import|--require|-r|--(experimental-)?loader|--conditions|-C|--env-file.*|"
    "--test-(name|skip)-pattern";
constexpr const char* node_switches =
    "--(experimental-|no-experimental-|expose|enable-source-maps|preserve-symlinks|test-only).*";
// These are about the whole suite.
constexpr const char* node_reporting =
    "--test-(reporter.*|concurrency|timeout|coverage.*)|--experimental-test-coverage|--watch";

Fields node_adapter() {
  return {{
              "claims.mjs",
#include "claims.mjs.inc"
          },
          {
              "client.mjs",
#include "client.mjs.inc"
          },
          {
              "intercept.mjs",
#include "intercept.mjs.inc"
          }};
}

class Node final : public ScriptedRunner {
 public:
  using ScriptedRunner::ScriptedRunner;

  Words command_to_save() const override {
    Words words{command()[0]};
    for (const auto& argument : arguments()) append(words, argument.words);
    return words;
  }

 private:
  std::vector<Argument> arguments() const {
    auto all = arguments_in(command().begin() + 1, command().end(),
                            std::string(node_flags_with_values) +
                                "|--test-(reporter.*|concurrency|timeout|shard|coverage-.*)");
    std::erase_if(all, [](const Argument& argument) {
      return fits(argument.flag, node_reporting) ||
             (argument.flag == "--import" &&
              fits(argument.value, R"(misfire/search|.*(node|misfire)/search\.mjs)"));
    });
    return all;
  }

  void load_adapter(const Job& job, Program& program) const override {
    const auto adapter = folder() + "/client.mjs";
    program.argv = {command()[0], "--import=" + adapter};
    for (const auto& [name, value] :
         {std::pair("NODE_V8_COVERAGE", ""), {"MISFIRE_SEARCHING", "1"}})
      program.environment.emplace_back(name, value);
    for (const auto& [flag, value, words] : arguments()) {
      if (job.tests.empty() || fits(flag, node_flags_with_values) ||
          (fits(flag, node_switches) && flag != "--experimental-test-isolation"))
        append(program.argv, words);
    }
    if (job.tests.empty()) return;
    // One process, so that it can be copied.
    const auto& name = job.tests.front();
    append(program.argv, {"--test-reporter=" + adapter, "./" + name.substr(0, name.find("::"))});
  }
};

}  // namespace

std::unique_ptr<TestRunner> node_runner(const Program& runner, const RunOnce& run) {
  if (!fits(tool_of(runner.argv[0]), R"(node(js)?[-.\d]*)")) return nullptr;
  return std::make_unique<Node>(runner, run, node_adapter());
}

}  // namespace misfire::suite
