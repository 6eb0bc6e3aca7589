#include "scenarios/format/read_report.hpp"

#include <fmt/format.h>

#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/table.hpp"
#include "harness/findings/blame.hpp"
#include "harness/report/json.hpp"
#include "scenarios/format/read_fault.hpp"

namespace misfire {
namespace {

constexpr std::size_t report_size_limit = std::size_t{256} << 20;

Duration from_seconds(const Tree& seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds.get<double>()));
}

std::vector<Event> read_events(const Tree& list) {
  std::vector<Event> events;
  for (const auto& entry : list) {
    auto& event = events.emplace_back();
    event.stamp = {from_seconds(entry.at("at")), events.size()};
    entry.at("actor").get_to(event.actor);
    entry.at("text").get_to(event.text);
    if (entry.contains("connection")) event.connection = entry["connection"].get<std::size_t>();
    event.mark = entry.value("mark", "");
    event.line = entry.value("line", "");
    event.to = entry.value("to", "");
    if (entry.contains("waits_until")) event.waits_until = from_seconds(entry["waits_until"]);
  }
  return events;
}

StackFrame read_frame(const Tree& entry) {
  return {entry.at("file"),
          entry.at("line"),
          entry.at("function"),
          0,
          entry.value("only_started", false),
          true,
          entry.at("code")};
}

Stack read_stack(const Tree& entry) {
  Stack stack{{}, entry.value("command_line", std::vector<std::string>{})};
  for (const auto& frame : part(entry, "frames")) stack.frames.push_back(read_frame(frame));
  return stack;
}

void read_cause(const Tree& entry, Finding& finding) {
  finding.mistake = entry.value("mistake", "");
  if (entry.contains("site")) finding.site = read_frame(entry["site"]);
  finding.request = read_stack(part(entry, "request"));
  finding.retry = read_stack(part(entry, "retry"));
  for (const auto& one : part(entry, "occurrences"))
    finding.occurrences.insert({one.at("operation"), one.at("subject"), one.at("class"),
                                one.at("line"), one.at("caller")});
  if (!finding.occurrences.empty()) return;
  // The first release's reports list none.
  for (const auto& name : finding.classes.empty() ? std::set<std::string>{""} : finding.classes)
    finding.occurrences.insert({finding.cause, finding.subject, name});
}

Finding read_finding(const Document& document, const Tree& entry) {
  Finding finding;
  auto& violation = finding.violation;
  entry.at("invariant").get_to(violation.invariant);
  entry.at("message").get_to(violation.message);
  entry.at("advice").get_to(violation.advice);
  entry.at("details").get_to(violation.details);
  entry.at("hidden").get_to(violation.hidden);
  for (const auto& fault : entry.at("faults")) {
    if (find_fault_kind(fault.value("fault", "")) == nullptr)
      document.fail("findings", "a fault of unknown kind");
    finding.faults.push_back(read_fault(fault));
  }
  finding.timeline = read_events(entry.at("timeline"));
  entry.at("trace_hash").get_to(finding.trace_hash);
  entry.at("cause").get_to(finding.cause);
  entry.at("known").get_to(finding.known);
  finding.subject = entry.value("subject", "");
  finding.classes = entry.value("classes", finding.classes);
  finding.rank = entry.value("rank", finding.rank);
  finding.plans = entry.value("plans", finding.plans);
  finding.reached_by = entry.value("reached_by", finding.reached_by);
  finding.tests = entry.value("tests", finding.tests);
  finding.replay = entry.value("replay", "");
  finding.replay_flags = entry.value("replay_flags", finding.replay_flags);
  read_cause(entry, finding);
  // --accept writes these into a known-findings file, which must open again.
  const auto check = [&](const char* what, const std::string& name, const auto& valid) {
    if (std::ranges::count(valid, name) == 0)
      document.fail("findings", unknown_name(what, name, valid));
  };
  check("invariant", violation.invariant, invariant_names());
  if (finding.site) check("mistake", finding.mistake, mistake_names());
  for (const auto& name : finding.classes) check("class of fault", name, fault_class_names());
  return finding;
}

Coverage::Grid read_grid(const Tree& rows) {
  Coverage::Grid grid;
  for (const auto& [row, cells] : rows.items()) {
    for (const auto& [fault, cell] : cells.items())
      grid[row][fault] = {cell.at("tried").get<std::size_t>(), cell.at("broke").get<std::size_t>()};
  }
  return grid;
}

Coverage read_coverage(const Tree& entry) {
  Coverage coverage;
  entry.at("search").get_to(coverage.search);
  entry.at("complete").get_to(coverage.complete);
  entry.at("depth").get_to(coverage.depth);
  entry.at("plans").get_to(coverage.plans);
  entry.at("never_fired").get_to(coverage.never_fired);
  entry.at("skipped").get_to(coverage.skipped);
  entry.at("left_out").get_to(coverage.left_out);
  coverage.planned = entry.value("planned", coverage.planned);
  coverage.done = entry.value("done", coverage.done);
  coverage.gave_up = entry.value("gave_up", coverage.gave_up);
  coverage.errors = entry.value("errors", coverage.errors);
  coverage.error_examples = entry.value("error_examples", coverage.error_examples);
  coverage.grid = read_grid(entry.at("grid"));
  coverage.sites = read_grid(part(entry, "sites"));
  return coverage;
}

// The first release's reports have no codes.
std::set<Remark> read_remarks(const Tree& texts, const Tree& codes) {
  std::set<Remark> remarks;
  for (std::size_t i = 0; i < texts.size(); ++i)
    remarks.insert({i < codes.size() ? codes.at(i) : "other", texts.at(i)});
  return remarks;
}

SuiteFacts read_suite(const Tree& tests) {
  SuiteFacts suite;
  const auto& names = TestState::names;
  for (const auto& test : tests) {
    const auto* known = std::ranges::find(names, test.at("state").get<std::string>());
    suite.tests.push_back({test.at("name"), known == names.end()
                                                ? TestState::Kind::stopped
                                                : TestState::Kind(known - names.begin())});
  }
  return suite;
}

Outcome read_outcome(const Tree& entry) {
  Outcome outcome;
  entry.at("name").get_to(outcome.name);
  entry.at("file").get_to(outcome.file);
  entry.at("runs").get_to(outcome.runs);
  entry.at("expected").get_to(outcome.expected);
  entry.at("unmet").get_to(outcome.unmet);
  outcome.inconclusive_reasons = read_remarks(entry.at("doubts"), part(entry, "doubt_codes"));
  outcome.warnings = read_remarks(entry.at("warnings"), part(entry, "warning_codes"));
  outcome.notes = entry.value("notes", outcome.notes);
  entry.at("trace_hash").get_to(outcome.trace_hash);
  outcome.simulated = from_seconds(entry.at("simulated_seconds"));
  outcome.timeline = read_events(entry.at("timeline"));
  outcome.fault_free_timeline = read_events(entry.at("fault_free_timeline"));
  if (entry.contains("tests")) outcome.suite = read_suite(entry["tests"]);
  if (entry.contains("coverage")) outcome.coverage = read_coverage(entry["coverage"]);
  return outcome;
}

}  // namespace

std::vector<Outcome> read_report(const std::filesystem::path& file) {
  const Document document(file.string(), read_file(file, report_size_limit));
  const auto& root = document.root();
  std::vector<Outcome> outcomes;
  try {
    if (root.at("misfire") != format_version)
      document.fail("misfire", "this report is from a later version of misfire");
    std::size_t next_finding = 0;
    for (const auto& entry : root.at("scenarios")) {
      auto& outcome = outcomes.emplace_back(read_outcome(entry));
      if (root.contains("shard"))
        outcome.shard = {root["shard"].at("index").get<std::size_t>(),
                         root["shard"].at("count").get<std::size_t>()};
      while (outcome.findings.size() < entry.at("finding_count").get<std::size_t>()) {
        outcome.findings.push_back(read_finding(document, root.at("findings").at(next_finding++)));
      }
    }
  } catch (const Tree::exception& error) {
    throw InputError(
        fmt::format("{} is not a report from misfire's --json: {}", file.string(), error.what()));
  }
  if (outcomes.empty()) document.fail("scenarios", "there are none");
  return outcomes;
}

}  // namespace misfire
