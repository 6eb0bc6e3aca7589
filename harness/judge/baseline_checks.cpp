#include "harness/judge/baseline_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/judge/answers.hpp"
#include "harness/judge/trace_hash.hpp"

namespace misfire {
namespace {

std::string listed(const std::set<std::string>& names) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> shown;
  for (const auto& name : names) {
    if (shown.size() < most_named) shown.push_back(printable(name, 60));
  }
  if (names.size() > most_named)
    shown.push_back(fmt::format("and {} more", names.size() - most_named));
  return fmt::format("{}", fmt::join(shown, "; "));
}

std::set<std::string> assumed(const Ledger& ledger, Assumption::Kind kind) {
  std::set<std::string> paths;
  for (const auto& assumption : ledger.assumptions) {
    if (assumption.kind == kind) paths.insert(assumption.path);
  }
  return paths;
}

// The client may be right, and the world too bare for it.
std::string what_was_assumed(const Ledger& ledger) {
  std::set<std::string> opaque;
  for (const auto& program : ledger.programs) {
    if (program.opaque) opaque.insert(program.command);
  }
  std::string text;
  if (!opaque.empty())
    text += fmt::format(
        "\nThese programs have no rule, so they printed placeholder text and wrote no file: {}\nTo "
        "say what one prints, add: {}\nTo really run them, in a sealed guest, pass --guest real",
        listed(opaque), rule_to_paste(glob_for(*opaque.begin()), R"(, "stdout": "...")"));
  if (const auto files = assumed(ledger, Assumption::Kind::file_is_missing); !files.empty())
    text += "\nThese files are not in world.files, so they were missing: " + listed(files);
  if (const auto folders = assumed(ledger, Assumption::Kind::folder_exists); !folders.empty())
    text += "\nThese folders were taken to exist, and to be empty: " + listed(folders);
  return text;
}

// Some programs report their failures on standard output.
const std::string& last_words_of(const Ledger& ledger) {
  return trim(ledger.error_output).empty() ? ledger.output : ledger.error_output;
}

std::string hint_at_images(const Ledger& ledger) {
  if (assumed(ledger, Assumption::Kind::image_is_the_machines).empty()) return "";
  return "\nThe real guest had only the programs in this machine's /usr. To give it those of its "
         R"(image, add: "world": {"images": {"NAME": "image.tar"}})";
}

std::set<std::string> requests_in(const Ledger& ledger, const Reference& reference, bool masked) {
  std::set<std::string> requests;
  for (const auto& call : ledger.calls)
    requests.emplace(trim(fmt::format("{} {}", call.operation->name,
                                      masked ? subject_of(call, reference) : call.subject())));
  return requests;
}

std::optional<std::string> different_requests(const Reference& reference, const Ledger& again) {
  if (requests_in(reference.fault_free(), reference, false) == requests_in(again, reference, false))
    return std::nullopt;
  std::set<std::string> unshared;
  std::ranges::set_symmetric_difference(requests_in(reference.fault_free(), reference, true),
                                        requests_in(again, reference, true),
                                        std::inserter(unshared, unshared.end()));
  if (unshared.empty()) return std::nullopt;
  return "only one of them made the request " + listed(unshared);
}

// Words may vary, but data that comes and goes would be learnt as noise.
std::optional<std::string> different_data(const Evidence& evidence, const ClaimPair& pair) {
  if (pair.fault_free->text == pair.run->text) return std::nullopt;
  const auto ours = answer_lines(pair.fault_free->text, evidence.rules);
  const auto theirs = answer_lines(pair.run->text, evidence.rules);
  const Changes changes(ours, theirs);
  for (const auto& reading : evidence.fault_free.readings) {
    if (!holds_data(reading) || !reading.is_final) continue;
    for (const auto line : split(reading.text, '\n')) {
      if (!changes.texts.contains(line) || trim(line).empty() || ours.size() == theirs.size())
        continue;
      return fmt::format("the answer has this line of data more often in one: {}", printable(line));
    }
  }
  return std::nullopt;
}

bool answer_depends_on_data(const Reference& reference, const Rules& rules) {
  const auto& fault_free = reference.fault_free();
  const auto depends = [&](const AnswerOf& answer_of) {
    AnswerModel model(reference, rules, answer_of);
    for (const auto& reading : fault_free.readings) {
      if (holds_data(reading) && !model.depends_on_data()) model.note_quotations_of(reading.text);
    }
    return model.depends_on_data() || !model.knows_scenario_data();
  };
  return std::ranges::any_of(fault_free.claims,
                             [&](const Claim& claim) {
                               return !claim.ok || depends(answer_of_claim(fault_free, claim));
                             }) ||
         std::ranges::any_of(fault_free.local_files,
                             [&](const auto& file) { return depends(answer_in_file(file.first)); });
}

// Each can vary by itself between two runs of a sound client.
std::array<std::string, 7> aspects_of(const Ledger& run) {
  std::string guest_files;
  for (const auto& change : run.file_changes) guest_files += change.path + '\0' + change.bytes;
  std::string inputs;
  for (const auto& input : run.inputs) inputs += input.bytes;
  std::string local_files;
  for (const auto& [path, content] : run.local_files) (local_files += path + '\0') += content;
  std::string warnings;
  for (const auto& warning : run.warnings) warnings += warning.text;
  const auto removed = std::ranges::count_if(
      run.resources, [](const Resource& resource) { return resource.removed.has_value(); });
  return {trace_hash(run),
          run.end_reason,
          fmt::format("{} {} {} {}", run.executions.size(), run.resources.size(), removed,
                      run.local_files.size()),
          std::move(warnings),
          std::move(guest_files),
          std::move(inputs),
          std::move(local_files)};
}

}  // namespace

std::string with_last_lines(std::string reason, std::string_view output) {
  constexpr std::size_t most_lines = 8;
  const auto lines = split(trim(output), '\n');
  for (auto i = lines.size() - std::min(lines.size(), most_lines); i < lines.size(); ++i) {
    reason += "\n| " + printable(lines[i]);
  }
  return reason;
}

std::vector<Remark> baseline_problems(const Ledger& fault_free, const Rules& rules,
                                      const Texts& variables) {
  if (!fault_free.inconclusive_reasons.empty()) return fault_free.inconclusive_reasons;
  if (!fault_free.touched_a_fake()) {
    return {
        {"touched_no_fake",
         with_last_lines(fmt::format("the client touched no fake ({}). It finds them in {}",
                                     printable(fault_free.end_reason), fmt::join(variables, ", ")),
                         last_words_of(fault_free))}};
  }
  if (fault_free.ending != Ending::finished) return {};
  const auto failure = std::ranges::find(fault_free.claims, false, &Claim::ok);
  const bool fails = failure != fault_free.claims.end();
  if (fails == (rules.succeeds == false)) return {};
  if (!fails)
    return {{"succeeds_without_fault",
             R"(the scenario says "succeeds": false, but the fault-free run succeeds)"}};
  const auto assumptions = what_was_assumed(fault_free);
  return {{"fails_without_fault",
           with_last_lines(
               fmt::format("{}{} fails without any fault: {}",
                           assumptions.empty() ? ""
                                               : "misfire does not know what is in the image." +
                                                     assumptions + "\nIn that world, ",
                           ClaimPair{&*failure}.who(), printable(failure->text)),
               last_words_of(fault_free)) +
               hint_at_images(fault_free)}};
}

std::vector<Remark> disagreements(const Reference& reference, const Rules& rules) {
  const auto& fault_free = reference.fault_free();
  const auto& again = *reference.control(Control::again);
  if (!again.inconclusive_reasons.empty()) return again.inconclusive_reasons;
  const auto disagree = [](const std::string& how) {
    return std::vector<Remark>{{"runs_disagree", "two fault-free runs disagree: " + how}};
  };
  if (again.ending != fault_free.ending || again.claims.size() != fault_free.claims.size()) {
    return disagree(printable(fault_free.end_reason) + ", then " + printable(again.end_reason));
  }
  const Evidence evidence(reference, again, rules);
  for (const auto& pair : evidence.claims) {
    if (pair.run == nullptr || pair.run->ok != pair.fault_free->ok)
      return disagree(pair.who() + " succeeds in only one");
    if (const auto how = pair.run->ok ? different_data(evidence, pair) : std::nullopt)
      return disagree(*how);
  }
  for (const auto& starts : evidence.programs) {
    if (starts.example().has_side_effects() && starts.fault_free.size() != starts.run.size()) {
      return disagree(fmt::format("{} starts {}, then {}", printable(starts.example().command()),
                                  counted(starts.fault_free.size(), "time"), starts.run.size()));
    }
  }
  if (const auto how = different_requests(reference, again)) return disagree(*how);
  return {};
}

bool passes_for_fault_free(const Ledger& run, const Reference& reference, const Rules& rules) {
  const auto& fault_free = reference.fault_free();
  const auto expected = aspects_of(fault_free);
  const auto again = aspects_of(*reference.control(Control::again));
  const auto actual = aspects_of(run);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (expected.at(i) == again.at(i) && actual.at(i) != expected.at(i)) return false;
  }
  if (actual == expected) return run.inconclusive_reasons.empty();
  const Reference in_its_place(fault_free, [&](Control which) -> std::optional<Ledger> {
    if (which == Control::again) return run;
    const auto* noise = which == Control::noise ? reference.control(which) : nullptr;
    return noise == nullptr ? std::nullopt : std::optional(*noise);
  });
  return disagreements(in_its_place, rules).empty();
}

std::vector<Remark> blind_spots(const Reference& reference, const Rules& rules) {
  const auto& run = reference.fault_free();
  std::vector<Remark> warnings;
  const bool got_data = std::ranges::any_of(run.readings, [&](const Reading& reading) {
    return holds_data(reading) && !reading.text.empty() && run.calls[reading.call].intact();
  });
  const auto printer = std::ranges::find_if(
      run.executions, [](const Execution& line) { return !line.output.empty(); });
  if (!got_data && printer != run.executions.end()) {
    warnings.push_back(
        {"read_not_tested",
         fmt::format(
             "with no fault the client never got the output of {}, so no read of it is tested",
             printable(printer->command, 80))});
  }
  // No control run changes what a real program prints.
  if (got_data && std::ranges::none_of(run.programs, &ProgramStart::is_real) &&
      !answer_depends_on_data(reference, rules)) {
    warnings.push_back(
        {"answer_ignores_data",
         "nothing that the client prints or writes depends on the data that it read, so a partial "
         "read would not show"});
  }
  for (const auto& call : run.calls) {
    const bool left = call.shape.streamed && !call.delivered && (call.traits & trait::output) != 0;
    if (left)
      warnings.push_back(
          {"read_not_tested",
           fmt::format(
               "with no fault the client left {} before its end, so the rest of it is not tested",
               call.operation->name)});
    const auto succeeds = [&](const Call& other) {
      return other.operation == call.operation && other.target == call.target && !other.failed();
    };
    if (call.failed() && (call.traits & trait::reads_data) != 0 &&
        std::ranges::none_of(run.calls, succeeds)) {
      warnings.push_back(
          {"read_not_tested",
           fmt::format("with no fault {} of {} got {}, so that read is not tested",
                       call.operation->name, printable(call.subject(), 80), call.status)});
    }
  }
  auto files = assumed(run, Assumption::Kind::file_is_missing);
  // Looking for a file before making it is no failed read.
  for (const auto& change : run.file_changes) files.erase(change.path);
  if (!files.empty()) {
    warnings.push_back(
        {"read_not_tested",
         "with no fault these files could not be read, because they are not in world.files: " +
             listed(files)});
  }
  if (reference.control(Control::noise) == nullptr) {
    warnings.push_back(
        {"noise_unknown",
         "with another seed and date the client does not end in the same way, so misfire could not "
         "learn which of its words are ids or times"});
  }
  return warnings;
}

}  // namespace misfire
