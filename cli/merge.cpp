#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "cli/commands.hpp"
#include "cli/publisher.hpp"
#include "cli/report_paths.hpp"
#include "harness/base/input_error.hpp"
#include "scenarios/format/read_report.hpp"

namespace misfire {
namespace {

bool same_search(const Outcome& a, const Outcome& b) {
  return a.name == b.name && a.shard.count == b.shard.count &&
         (!a.coverage || !b.coverage || a.coverage->search == b.coverage->search);
}

std::string missing_shards(const std::map<std::size_t, std::string>& present, std::size_t count) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> missing;
  for (std::size_t index = 0; index < count && missing.size() < most_named; ++index) {
    if (!present.contains(index)) missing.push_back(fmt::format("{}/{}", index, count));
  }
  return fmt::format("{}", fmt::join(missing, ", "));
}

}  // namespace

int merge(const Options& options) {
  check_report_paths(options);
  Publisher publisher(options);
  const Secrets secrets(secrets_in_environment());
  std::vector<Outcome> merged;
  std::map<std::size_t, std::string> files_by_shard;
  for (const auto& file : options.files) {
    auto outcomes = read_report(file);
    // A report of an earlier release may hold some.
    for (auto& outcome : outcomes) hide_secrets(outcome, secrets);
    if (!merged.empty() && !std::ranges::equal(merged, outcomes, same_search)) {
      throw InputError(
          fmt::format("{} and {} are not shards of one search: their scenarios, client, options or "
                      "requests differ",
                      options.files.front(), file));
    }
    const auto [holder, added] = files_by_shard.emplace(outcomes[0].shard.index, file);
    if (!added)
      throw InputError(
          fmt::format("{} and {} are both shard {}", holder->second, file, holder->first));
    if (merged.empty()) {
      merged = std::move(outcomes);
      continue;
    }
    for (std::size_t i = 0; i < merged.size(); ++i) merge_shard(merged[i], std::move(outcomes[i]));
  }
  const auto missing = missing_shards(files_by_shard, merged[0].shard.count);
  for (auto& outcome : merged) {
    outcome.shard = {};
    // What counts is the coverage of the whole.
    std::erase_if(outcome.inconclusive_reasons,
                  [](const Remark& reason) { return reason.code == "low_coverage"; });
    if (!missing.empty())
      outcome.inconclusive_reasons.insert(
          {"missing_shard", "no report was given for shard " + missing});
    publisher.mark_known(outcome);
    publisher.add(std::move(outcome));
  }
  return publisher.finish();
}

}  // namespace misfire
