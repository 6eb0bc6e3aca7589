#include "harness/report/json.hpp"

#include <nlohmann/json.hpp>

#include "harness/base/time.hpp"
#include "harness/report/terminal.hpp"

namespace misfire {
namespace {

using Json = nlohmann::ordered_json;

double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

Json frame_json(const StackFrame& frame) {
  Json entry{{"file", frame.file},
             {"line", frame.line},
             {"function", frame.function},
             {"code", frame.code}};
  if (frame.only_started) entry["only_started"] = true;
  return entry;
}

Json stack_json(const Stack& stack) {
  Json entry{{"frames", Json::array()}};
  for (const auto& frame : stack.frames) entry["frames"].push_back(frame_json(frame));
  if (!stack.command_line.empty()) entry["command_line"] = stack.command_line;
  return entry;
}

Json finding_json(const Finding& finding, const Outcome& outcome) {
  const auto& violation = finding.violation;
  Json entry{{"invariant", violation.invariant}, {"scenario", outcome.name},
             {"message", violation.message},     {"faults", to_json(finding.faults)},
             {"details", violation.details},     {"advice", violation.advice},
             {"hidden", violation.hidden},       {"trace_hash", finding.trace_hash}};
  entry["cause"] = finding.cause;
  entry["subject"] = finding.subject;
  entry["classes"] = finding.classes;
  entry["known"] = finding.known;
  entry["mistake"] = finding.mistake;
  if (finding.site) {
    entry["site"] = frame_json(*finding.site);
    entry["request"] = stack_json(finding.request);
  }
  if (!finding.tests.empty()) entry["tests"] = finding.tests;
  if (!finding.retry.frames.empty()) entry["retry"] = stack_json(finding.retry);
  for (const auto& [operation, subject, fault_class, line, caller] : finding.occurrences) {
    entry["occurrences"].push_back({{"operation", operation},
                                    {"subject", subject},
                                    {"class", fault_class},
                                    {"line", line},
                                    {"caller", caller}});
  }
  if (outcome.coverage) {
    entry["plans"] = finding.plans;
    entry["reached_by"] = finding.reached_by;
    entry["rank"] = finding.rank;
  }
  if (!finding.replay.empty()) entry["replay"] = finding.replay;
  if (!finding.replay_flags.empty()) entry["replay_flags"] = finding.replay_flags;
  entry["timeline"] = to_json(finding.timeline);
  return entry;
}

Json grid_json(const Coverage::Grid& rows) {
  auto grid = Json::object();
  for (const auto& [row, cells] : rows) {
    for (const auto& [fault, cell] : cells) {
      grid[row][fault] = {{"tried", cell.tried}, {"broke", cell.broke}};
    }
  }
  return grid;
}

Json coverage_json(const Coverage& coverage) {
  return {{"search", coverage.search},
          {"complete", coverage.complete},
          {"depth", coverage.depth},
          {"plans", coverage.plans},
          {"never_fired", coverage.never_fired},
          {"skipped", coverage.skipped},
          {"left_out", coverage.left_out},
          {"planned", coverage.planned},
          {"done", coverage.done},
          {"gave_up", coverage.gave_up},
          {"errors", coverage.errors},
          {"error_examples", coverage.error_examples},
          {"grid", grid_json(coverage.grid)},
          {"sites", grid_json(coverage.sites)}};
}

Json codes_of(const std::set<Remark>& remarks) {
  auto codes = Json::array();
  for (const auto& remark : remarks) codes.push_back(remark.code);
  return codes;
}

Json scenario_json(const Outcome& outcome, bool verbose) {
  Json entry{{"name", outcome.name},
             {"file", outcome.file},
             {"verdict", to_string(outcome.verdict)},
             {"runs", outcome.runs},
             {"expected", outcome.expected},
             {"unmet", outcome.unmet},
             {"doubts", texts_of(outcome.inconclusive_reasons)},
             {"doubt_codes", codes_of(outcome.inconclusive_reasons)},
             {"warnings", texts_of(outcome.warnings)},
             {"warning_codes", codes_of(outcome.warnings)},
             {"notes", outcome.notes},
             {"trace_hash", outcome.trace_hash},
             {"simulated_seconds", seconds(outcome.simulated)},
             {"finding_count", outcome.findings.size()},
             {"timeline", to_json(outcome.timeline)},
             {"fault_free_timeline", to_json(outcome.fault_free_timeline)}};
  if (outcome.coverage) entry["coverage"] = coverage_json(*outcome.coverage);
  for (const auto& test : outcome.suite ? outcome.suite->tests : std::vector<TestState>{})
    entry["tests"].push_back({{"name", test.name}, {"state", test.kind_name()}});
  for (const auto& [code, text] : sections_of(outcome, {.transcripts = verbose}))
    entry["sections"].push_back({{"code", code}, {"text", text}});
  return entry;
}

}  // namespace

Json to_json(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* number = std::get_if<std::int64_t>(&value)) return *number;
  if (const auto* duration = std::get_if<Duration>(&value)) return format_duration(*duration);
  return std::get<std::string>(value);
}

Json to_json(const Plan& plan) {
  auto list = Json::array();
  for (const auto& fault : plan) {
    Json entry{{"on", fault.on}};
    if (!fault.match.empty()) entry["match"] = fault.match;
    if (!fault.with.contains("at") || fault.nth != 1) entry["nth"] = fault.nth;
    if (fault.times != 1)
      entry["times"] = fault.times == always ? Json("always") : Json(fault.times);
    entry["fault"] = fault.fault;
    for (const auto& [name, value] : fault.with) entry[name] = to_json(value);
    list.push_back(std::move(entry));
  }
  return list;
}

Json to_json(const std::vector<Event>& events) {
  auto list = Json::array();
  for (const auto& event : events) {
    Json entry{{"at", seconds(event.stamp.at)}, {"actor", event.actor}, {"text", event.text}};
    if (event.connection) entry["connection"] = *event.connection;
    if (!event.mark.empty()) entry["mark"] = event.mark;
    if (!event.line.empty()) entry["line"] = event.line;
    if (!event.to.empty()) entry["to"] = event.to;
    if (event.waits_until) entry["waits_until"] = seconds(*event.waits_until);
    list.push_back(std::move(entry));
  }
  return list;
}

std::string to_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Verdict overall_verdict(const std::vector<Outcome>& outcomes) {
  auto verdict = Verdict::pass;
  for (const auto& outcome : outcomes) {
    if (verdict != Verdict::fail && outcome.verdict != Verdict::pass) verdict = outcome.verdict;
  }
  return verdict;
}

std::string json_report(const std::vector<Outcome>& outcomes, bool verbose) {
  std::size_t runs = 0;
  auto findings = Json::array();
  auto scenarios = Json::array();
  for (const auto& outcome : outcomes) {
    runs += outcome.runs;
    for (const auto& cause : causes_of(outcome.findings)) {
      const auto first = findings.size();
      for (const auto* finding : cause.findings) {
        findings.push_back(finding_json(*finding, outcome));
        if (finding != &cause.worst()) findings.back()["same_cause_as"] = first;
      }
    }
    scenarios.push_back(scenario_json(outcome, verbose));
  }
  Json report{{"misfire", format_version},
              {"verdict", to_string(overall_verdict(outcomes))},
              {"runs", runs}};
  if (const auto shard = outcomes.empty() ? Shard{} : outcomes[0].shard; shard.count > 1) {
    report["shard"] = {{"index", shard.index}, {"count", shard.count}};
  }
  if (outcomes.size() == 1) {
    report["trace_hash"] = outcomes[0].trace_hash;
    report["simulated_seconds"] = seconds(outcomes[0].simulated);
  }
  report["findings"] = std::move(findings);
  report["scenarios"] = std::move(scenarios);
  return to_text(report);
}

}  // namespace misfire
