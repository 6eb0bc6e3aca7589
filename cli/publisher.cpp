#include "cli/publisher.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>

#include "cli/commands.hpp"
#include "cli/keep_files.hpp"
#include "cli/load.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/report/json.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/sarif.hpp"
#include "harness/report/terminal.hpp"
#include "scenarios/format/save.hpp"

namespace misfire {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool under_github_actions() {
  return variable("GITHUB_ACTIONS") == "true";
}

std::string coloured(const std::string& text) {
  if (!is_terminal(STDOUT_FILENO) || !variable("NO_COLOR").empty()) return text;
  auto lines = '\n' + text;
  for (const auto& [word, colour] :
       {std::pair("FAIL", 31), {"PASS", 32}, {"INCONCLUSIVE", 33}, {"KNOWN", 33}}) {
    lines = replace_all(lines, fmt::format("\n{}  ", word),
                        fmt::format("\n\x1b[1;{}m{}\x1b[0m  ", colour, word));
  }
  return lines.substr(1);
}

std::string folder_name_for(const std::string& test) {
  constexpr std::size_t longest = 120;
  auto name = test;
  RE2::GlobalReplace(&name, R"([^\w.-]+)", "-");
  RE2::GlobalReplace(&name, "^[-.]+|[-.]+$", "");
  return name.substr(0, longest);
}

// A plugin shows the rest with each test.
std::string about_the_whole_suite(const Outcome& outcome) {
  std::string text;
  for (const auto& [code, section] : sections_of(outcome)) {
    if (code == "tests" || code == "coverage" || code == "summary" || code == "not_listed" ||
        code.ends_with("known_entry"))
      text += section;
  }
  return text;
}

void append_step_summary(const std::vector<Outcome>& outcomes) {
  const auto path = variable("GITHUB_STEP_SUMMARY");
  if (!under_github_actions() || path.empty()) return;
  std::ofstream summary(path, std::ios::app);
  if (!(summary << github_summary(outcomes) << std::flush))
    throw InputError("cannot write GITHUB_STEP_SUMMARY, " + path);
}

}  // namespace

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && variable("TERM") != "dumb";
}

Publisher::Publisher(const Options& options) : options_(options) {
  // A reader that leaves, as `head` does, must not end the run. Unlike SIG_IGN, a handler is not
  // passed on to the client.
  std::signal(SIGPIPE, [](int) {});
  if (!options.known.empty()) known_.emplace(options.known, options.accept);
}

void Publisher::mark_known(Outcome& outcome) {
  if (known_) known_->apply(outcome);
  if (options_.accept) {
    known_->accept(outcome);
    known_->apply(outcome);
  }
  if (const auto& coverage = outcome.coverage; coverage && !coverage->complete) {
    const auto ran = fmt::format("the search stopped after {} of {} ({}%)", coverage->done,
                                 counted(coverage->planned, "plan"), coverage->percent());
    const auto required = options_.required_coverage;
    if (!required) {
      outcome.inconclusive_reasons.insert(
          {"low_coverage",
           ran + ". Give it a longer --budget, or accept a part with --require-coverage PERCENT"});
    } else if (coverage->percent() < *required) {
      outcome.inconclusive_reasons.insert(
          {"low_coverage", fmt::format("{}, and --require-coverage asks for {}%", ran, *required)});
    }
  }
  decide_verdict(outcome);
}

void Publisher::try_writing(const std::function<void()>& write) {
  try {
    write();
  } catch (const InputError& error) {
    unwritten_.insert(error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    unwritten_.insert(
        fmt::format("cannot write {}: {}", error.path1().string(), error.code().message()));
  }
}

void Publisher::save(Outcome& outcome,
                     const std::function<const Scenario&(const Finding&)>& scenario_of) {
  const Secrets secrets(outcome.secrets);
  for (auto& finding : outcome.findings) {
    if ((options_.command == "run" && !options_.out_was_given) || finding.known) continue;
    // Any that it has name its runner, which comes last.
    auto flags = replay_flags(options_);
    for (auto& flag : flags) flag = secrets.hide(flag);
    finding.replay_flags.insert(finding.replay_flags.begin(), flags.begin(), flags.end());
    std::filesystem::path folder = options_.out;
    if (!options_.out_was_given && !finding.test.empty())
      folder /= folder_name_for(secrets.hide(finding.test));
    try_writing([&] {
      finding.replay = save_finding(scenario_of(finding), finding, secrets, folder).string();
    });
  }
  if (!options_.keep_files.empty()) try_writing([&] { keep_files(outcome, options_.keep_files); });
}

void Publisher::print(const std::string& text) {
  const bool printed =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!printed && errno != EPIPE)
    unwritten_.insert("cannot write standard output: " + std::generic_category().message(errno));
}

void Publisher::add(Outcome outcome) {
  auto text = options_.test_results.empty()
                  ? coloured(render(outcome, {options_.command == "shrink", options_.verbose}))
                  : about_the_whole_suite(outcome);
  if (under_github_actions()) {
    // The runner would obey a workflow command in what the client printed.
    text = fmt::format("{0}::stop-commands::misfire-{1:x}\n{2}::misfire-{1:x}::\n",
                       github_annotations(outcome, options_.client), std::random_device()(), text);
  }
  print(text);
  outcomes_.push_back(std::move(outcome));
}

int Publisher::finish() {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(outcomes_, verdict, &Outcome::verdict);
  };
  if (outcomes_.size() > 1) {
    print(fmt::format("\n{}: {} pass, {} fail, {} inconclusive\n",
                      counted(outcomes_.size(), "scenario"), count(Verdict::pass),
                      count(Verdict::fail), count(Verdict::inconclusive)));
  }
  const auto write = [&](const std::string& path, const auto& report) {
    if (!path.empty()) try_writing([&] { write_file(path, report()); });
  };
  write(options_.json, [&] { return json_report(outcomes_, options_.verbose); });
  write(options_.junit, [&] { return junit_report(outcomes_); });
  write(options_.sarif, [&] { return sarif_report(outcomes_, options_.client, MISFIRE_VERSION); });
  write(options_.html, [&] { return html_report(outcomes_); });
  if (known_) try_writing([&] { known_->save(); });
  try_writing([&] { append_step_summary(outcomes_); });
  if (!unwritten_.empty())
    throw InputError(fmt::format("{}", fmt::join(unwritten_, "\nmisfire: ")));

  const auto verdict = overall_verdict(outcomes_);
  return verdict == Verdict::pass   ? exit_status::pass
         : verdict == Verdict::fail ? exit_status::fail
                                    : exit_status::inconclusive;
}

}  // namespace misfire
