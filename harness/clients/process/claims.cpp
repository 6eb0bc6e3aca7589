#include "harness/clients/process/claims.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using Json = nlohmann::json;

std::optional<std::string> read_if_there(files::View& view, const std::filesystem::path& path) {
  const auto place = view.resolve(path.string(), files::Follow::yes);
  if (place.lookup_error() != 0) return std::nullopt;
  // Opening a named pipe would wait for ever.
  if (!place.entry.is_regular()) throw InputError(path.string() + " is not a plain file");
  try {
    return read_file(place.entry.real, output_limit);
  } catch (const InputError& error) {
    throw InputError(replace_all(error.what(), place.entry.real, path.string()));
  }
}

// A list gets a line for each item, so that a finding can show which are missing.
std::string answer_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array() || value.empty()) return value.dump();
  std::string text;
  for (const auto& item : value) text += item.dump() + '\n';
  return text;
}

Claim claim_in(const Json& entry) {
  const auto call = entry["call"].get<std::string>();
  if (entry.contains("ok")) return {call, true, answer_text(entry["ok"])};
  if (entry.contains("wrong"))
    return {call, false, "a check failed: " + answer_text(entry["wrong"]),
            Claim::Kind::failed_check};
  const auto error = answer_text(entry["error"]);
  if (entry.value("expected", Json()) == true)
    return {call, true, "an expected error: " + error, Claim::Kind::expected_error};
  return {call, false, error};
}

// A second start may print everything anew, or only what the first had left to do. So the first's
// lines count if they are in the fault-free answer, and the second does not repeat them.
std::string output_of_both_starts(const std::string& output, const ClaimSources& sources) {
  if (sources.usual_claims == nullptr || sources.usual_claims->empty()) return output;
  const auto usual = split(sources.usual_claims->front().text, '\n');
  const auto earlier = sources.with_aliases(sources.earlier_output);
  const auto again = sources.with_aliases(output);
  const auto repeated = split(again, '\n');
  const std::set<std::string_view> usual_lines(usual.begin(), usual.end());
  const std::set<std::string_view> repeated_lines(repeated.begin(), repeated.end());
  std::string both;
  for (const auto line : split(earlier, '\n')) {
    if (usual_lines.contains(line) && !repeated_lines.contains(line)) (both += line) += '\n';
  }
  return both + output;
}

Claim whole_claim(const Child& child, const ClaimSources& sources) {
  if (child.status() == 0) {
    const auto& file = sources.answer_file;
    if (file.empty()) return {"", true, output_of_both_starts(child.output(), sources)};
    auto answer = read_if_there(sources.view, file);
    // Every run would have the same empty answer, and pass.
    if (sources.fault_free && !answer) {
      throw InputError(fmt::format("with no fault, the client did not write the answer file {}",
                                   printable(proximate(file).string())));
    }
    return {"", true, std::move(answer).value_or("")};
  }
  const auto error_output = sources.with_aliases(child.error_output());
  const auto lines = split(trim(error_output), '\n');
  const auto status = describe_status(*child.status());
  return {"", false, lines.empty() ? status : fmt::format("{}: {}", status, lines.back())};
}

}  // namespace

std::string describe_status(int status) {
  if (WIFEXITED(status)) return fmt::format("exit {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name == nullptr ? fmt::format("killed by signal {}", WTERMSIG(status))
                         : fmt::format("killed by SIG{}", name);
}

std::string ClaimSources::with_aliases(std::string text) const {
  for (const auto& [alias, actual] : aliases) text = replace_all(text, actual, alias);
  return text;
}

std::vector<Claim> reported_claims(std::string_view report) {
  check_line_limit("MISFIRE_REPORT", report);
  std::vector<Claim> claims;
  std::size_t number = 0;
  for (const auto line : split(report, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    if (const auto over = over_json_limits(line))
      throw InputError(fmt::format("line {} of MISFIRE_REPORT is {}", number, *over));
    const auto entry = Json::parse(line, nullptr, false);
    if (!entry.is_object() || !entry.contains("call") || !entry["call"].is_string() ||
        entry.count("ok") + entry.count("error") + entry.count("wrong") != 1) {
      throw InputError(fmt::format(
          R"(line {} of MISFIRE_REPORT is not {{"call": NAME, "ok": VALUE}}, {{"call": NAME, "error": TEXT}} or {{"call": NAME, "wrong": TEXT}}: {})",
          number, printable(line, 80)));
    }
    claims.push_back(claim_in(entry));
  }
  return claims;
}

void record_claims(World& world, const Child& child, const ClaimSources& sources) {
  auto& ledger = world.ledger();
  ledger.error_output = sources.with_aliases(child.error_output());
  constexpr std::size_t output_kept = 16384;
  const auto& output = child.output();
  if (child.status() != 0)
    ledger.output =
        sources.with_aliases(output.substr(output.size() - std::min(output.size(), output_kept)));
  if (!child.status() || ledger.ending != Ending::finished) return;
  // A service may have run on since.
  const auto ended = ledger.ended;
  world.end(Ending::finished, describe_status(*child.status()));
  if (ended.order != 0) ledger.ended = ended;
  try {
    ledger.claims = reported_claims(read_if_there(sources.view, sources.report_file).value_or(""));
    if (ledger.claims.empty() && sources.read_claims)
      ledger.claims = sources.read_claims(*child.status(), output, child.error_output());
    if (ledger.claims.empty()) ledger.claims.push_back(whole_claim(child, sources));
    for (const auto& claim : ledger.claims) check_line_limit("the client's answer", claim.text);
  } catch (const InputError& error) {
    world.record().mark_inconclusive("unreadable_answer", error.what());
    for (auto& claim : ledger.claims) claim.text = {};
  }
  for (auto& claim : ledger.claims) claim.text = sources.with_aliases(std::move(claim.text));
}

}  // namespace misfire
