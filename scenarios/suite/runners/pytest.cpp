#include <algorithm>

#include "scenarios/suite/runners/scripted_runner.hpp"

namespace misfire::suite {
namespace {

Words::const_iterator word_for_pytest(const Words& command) {
  return std::ranges::find_if(command, [](const std::string& word) {
    return fits(tool_of(word), R"(py\.?test(-3[.\d]*)?)");
  });
}

Fields pytest_adapter() {
  return {{
              "pytest_misfire.py",
#include "pytest_misfire.py.inc"
          },
          {"misfire_pytest/__init__.py", ""},
          {
              "misfire_pytest/claims.py",
#include "claims.py.inc"
          },
          {
              "misfire_pytest/client.py",
#include "client.py.inc"
          },
          {
              "misfire_pytest/names.py",
#include "names.py.inc"
          }};
}

class Pytest final : public ScriptedRunner {
 public:
  using ScriptedRunner::ScriptedRunner;

  Words command_to_save() const override {
    const std::string of_the_whole_suite =
        "--(numprocesses|dist|misfire-args|junit-?xml|basetemp|cov-report|cov-config)";
    const auto own = word_for_pytest(command()) + 1;
    Words words(command().begin(), own);
    for (const auto& argument :
         arguments_in(own, command().end(), "-[nkp]|" + of_the_whole_suite)) {
      const bool loads_our_plugin = argument.flag == "-p" && argument.value == "pytest_misfire";
      if (!fits(argument.flag, "-[nk].*|--misfire|" + of_the_whole_suite) && !loads_our_plugin)
        append(words, argument.words);
    }
    return words;
  }

 private:
  void load_adapter(const Job& /*job*/, Program& program) const override {
    const auto own = word_for_pytest(command()) + 1;
    program.argv.assign(command().begin(), own);
    append(program.argv, {"-p", "misfire_pytest.client", "-p", "pytest_misfire"});
    program.argv.insert(program.argv.end(), own, command().end());
    const auto given =
        std::ranges::find(program.environment, "PYTHONPATH", &Fields::value_type::first);
    const char* users =
        given == program.environment.end() ? std::getenv("PYTHONPATH") : given->second.c_str();
    auto path = users == nullptr || *users == '\0' ? folder() : folder() + ':' + users;
    program.environment.emplace_back("PYTHONPATH", std::move(path));
  }
};

}  // namespace

std::unique_ptr<TestRunner> pytest_runner(const Program& runner, const RunOnce& run) {
  if (word_for_pytest(runner.argv) == runner.argv.end()) return nullptr;
  return std::make_unique<Pytest>(runner, run, pytest_adapter());
}

}  // namespace misfire::suite
