#include "harness/report/sarif.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <nlohmann/json.hpp>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/report/finding_text.hpp"
#include "harness/report/json.hpp"
#include "harness/report/place.hpp"
#include "harness/report/sarif_rules.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

using Json = nlohmann::ordered_json;

// In a message, {0} is a placeholder and [text](target) is a link.
Json sarif_message(std::string_view text) {
  constexpr std::size_t longest = 1000;
  std::string escaped;
  for (const auto line : split(text, '\n')) {
    if (!escaped.empty()) escaped += '\n';
    for (const char letter : printable(line, longest)) {
      if (letter == '{' || letter == '}') escaped += letter;
      // The backslashes before a bracket are doubled, or they would undo its escape.
      if (letter == '[' || letter == ']')
        escaped.append(escaped.size() - escaped.find_last_not_of('\\'), '\\');
      escaped += letter;
    }
  }
  return {{"text", escaped}};
}

// GitHub refuses a result with no file, so the project's root stands in for one.
Json sarif_location(const SourcePlace& place) {
  constexpr auto plain = boost::urls::unreserved_chars + boost::urls::grammar::lut_chars('/');
  const auto uri = place.file.empty() ? "." : boost::urls::encode(place.file, plain);
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri}, {"uriBaseId", "%SRCROOT%"}}},
            {"region", {{"startLine", std::max(place.line, 1)}}}}}};
}

Json frame_location(const StackFrame& frame) {
  auto location = sarif_location({frame.file, frame.line});
  if (!frame.code.empty()) location["physicalLocation"]["region"]["snippet"]["text"] = frame.code;
  location["logicalLocations"].push_back({{"name", frame.function}, {"kind", "function"}});
  return location;
}

// From the outermost call to the line that sends the request.
void add_steps(Json& steps, const Stack& stack, std::string_view what, std::string_view remark) {
  const auto& frames = stack.frames;
  for (auto index = frames.size(); index-- > 0;) {
    const auto& frame = frames[index];
    const bool begins_a_task =
        frame.only_started && (index == 0 || !frames[index - 1].only_started);
    auto text = fmt::format("{} {} {}", frame.function,
                            begins_a_task ? "starts the task that makes"
                            : index == 0  ? "makes"
                                          : "leads to",
                            what);
    if (index == 0 && !stack.command_line.empty())
      text += ", by running " + printable(with_short_ids(shell_line(stack.command_line)));
    if (index == 0) text += remark;
    auto location = frame_location(frame);
    location["message"] = sarif_message(text);
    steps.push_back({{"location", location}, {"nestingLevel", frames.size() - 1 - index}});
  }
}

Json code_flow(const Finding& finding) {
  auto steps = Json::array();
  add_steps(steps, finding.request, "the request",
            finding.faults.empty() ? "" : ". The fault is " + describe(finding.faults));
  add_steps(steps, finding.retry, "the retry", "");
  Json flow;
  flow["threadFlows"].push_back({{"locations", steps}});
  return flow;
}

std::string cause_in_words(const RootCause& cause, const Outcome& outcome) {
  const auto& worst = cause.worst();
  std::string text;
  for (const auto* finding : cause.findings) {
    const auto& violation = finding->violation;
    text += fmt::format("{}{}: {}\n", finding == &worst ? "" : "It also breaks ",
                        violation.invariant, printable(with_short_ids(violation.message), 400));
    if (finding != &worst) continue;
    if (!worst.faults.empty()) text += fmt::format("Under {}.\n", describe(worst.faults));
    text += advice_in(violation) + '\n';
  }
  if (!outcome.name.empty()) text += fmt::format("Scenario: {}\n", printable(outcome.name));
  return worst.replay.empty() ? text : concat({text, "Replay: ", replay_command(worst)});
}

class SarifRun {
 public:
  explicit SarifRun(std::span<const std::string> client) : client_(client) {}

  void add(const Outcome& outcome) {
    for (const auto& cause : causes_of(outcome.findings)) {
      if (cause.worst().known || counts_against(outcome, cause.worst())) add_cause(cause, outcome);
    }
    for (const auto& unmet : outcome.unmet) {
      add_result(unmet_expectation_rule, "Not as expected: " + unmet,
                 sarif_location(place_of(outcome, client_)), concat({outcome.name, "\n", unmet}));
    }
    for (const auto& reason : outcome.inconclusive_reasons) notify(outcome, "error", reason);
    for (const auto& warning : outcome.warnings) notify(outcome, "warning", warning);
    if (const auto& coverage = outcome.coverage; coverage && !coverage->complete) {
      notify(outcome, "warning",
             {"low_coverage", fmt::format("the search stopped after {} of {}", coverage->done,
                                          counted(coverage->planned, "plan"))});
    }
  }

  Json finish(Verdict verdict, std::string_view version) const {
    Json run;
    run["tool"]["driver"] = {{"name", "misfire"}, {"version", version}, {"rules", rules_}};
    run["invocations"].push_back({{"executionSuccessful", verdict != Verdict::inconclusive},
                                  {"toolExecutionNotifications", notifications_}});
    run["results"] = results_;
    return run;
  }

 private:
  std::size_t index_of_rule(std::string_view id) {
    const auto [entry, is_new] = rule_indexes_.emplace(id, rules_.size());
    if (is_new) {
      const auto [title, help] = help_for_rule(id);
      rules_.push_back({{"id", id},
                        {"shortDescription", sarif_message(title)},
                        {"fullDescription", sarif_message(help)},
                        {"help", sarif_message(help)},
                        {"defaultConfiguration", {{"level", "error"}}},
                        {"properties", {{"tags", Json::array({"reliability"})}}}});
    }
    return entry->second;
  }

  Json& add_result(std::string_view rule, std::string_view text, const Json& location,
                   const std::string& identity) {
    // Two scenarios may have one name.
    const auto fingerprint = fmt::format("{:016x}:{}", stable_hash(identity), ++uses_[identity]);
    results_.push_back(
        {{"ruleId", rule},
         {"ruleIndex", index_of_rule(rule)},
         {"level", "error"},
         {"message", sarif_message(text)},
         {"locations", Json::array({location})},
         // GitHub reads only the second.
         {"partialFingerprints",
          {{"misfireCause/v1", fingerprint}, {"primaryLocationLineHash", fingerprint}}}});
    return results_.back();
  }

  void add_cause(const RootCause& cause, const Outcome& outcome) {
    const auto& worst = cause.worst();
    const auto place = place_of(worst, outcome, client_);
    auto& result = add_result(worst.mistake.empty() ? worst.violation.invariant : worst.mistake,
                              cause_in_words(cause, outcome),
                              worst.site ? frame_location(*worst.site) : sarif_location(place),
                              concat({outcome.name, "\n", cause_key(worst)}));
    std::set<SourcePlace> others;
    for (const auto& occurrence : cause.occurrences()) {
      if (!occurrence.line.empty()) others.insert(place_named(occurrence.line));
    }
    others.erase(place);
    for (const auto& other : others) {
      auto location = sarif_location(other);
      location["id"] = result["relatedLocations"].size() + 1;
      location["message"] = sarif_message("The same mistake is made here.");
      result["relatedLocations"].push_back(std::move(location));
    }
    if (!worst.request.frames.empty()) result["codeFlows"].push_back(code_flow(worst));
    if (!worst.known) return;
    // For the viewers that ignore suppressions.
    result["level"] = "note";
    result["suppressions"].push_back({{"kind", "external"},
                                      {"status", "accepted"},
                                      {"justification", "It is in the known-findings file."}});
  }

  void notify(const Outcome& outcome, std::string_view level, const Remark& remark) {
    const auto name = outcome.name.empty() ? "" : outcome.name + ": ";
    notifications_.push_back(
        {{"descriptor", {{"id", remark.code}}},
         {"level", level},
         {"message",
          sarif_message(concat({level == "error" ? "Not proved: " : "", name, remark.text}))}});
  }

  std::span<const std::string> client_;
  Json rules_ = Json::array();
  Json results_ = Json::array();
  Json notifications_ = Json::array();
  std::map<std::string, std::size_t> rule_indexes_;
  std::map<std::string, int> uses_;
};

}  // namespace

std::string sarif_report(const std::vector<Outcome>& outcomes, std::span<const std::string> client,
                         std::string_view version) {
  SarifRun run(client);
  for (const auto& outcome : outcomes) run.add(outcome);
  return to_text({{"$schema",
                   "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                   "sarif-schema-2.1.0.json"},
                  {"version", "2.1.0"},
                  {"runs", Json::array({run.finish(overall_verdict(outcomes), version)})}});
}

}  // namespace misfire
