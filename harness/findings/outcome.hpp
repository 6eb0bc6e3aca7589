// What running or searching one scenario established.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/findings/origin.hpp"
#include "harness/history/secrets.hpp"
#include "harness/history/timeline.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/judge/trace_hash.hpp"
#include "misfire/verdict.hpp"

namespace misfire {

// Where a plan stands in the search: depth, branch, and position in the branch. It is the same
// for any number of jobs or shards.
using Rank = std::array<std::size_t, 3>;

// One way in which a finding is reached.
struct Occurrence {
  std::string operation;
  std::string subject;
  std::string fault_class;
  std::string line{};    // Its site: "deploy.py:12".
  std::string caller{};  // Of the site's function: "deploy.py:main".

  auto operator<=>(const Occurrence&) const = default;
};

// One invariant that one cause breaks.
struct Finding {
  Violation violation;
  Plan faults;
  std::vector<Event> timeline;
  std::string trace_hash;
  bool success_demanded = false;
  std::string cause{};              // The operation whose fault broke the invariant.
  std::string subject{};            // The command, file or container.
  std::set<std::string> classes{};  // Of the faults that break it.
  bool known = false;               // It is in the known-findings file, and fails nothing.
  std::string mistake{};
  std::set<Occurrence> occurrences{};

  // If the client's stacks are known. They hold only the user's frames.
  std::optional<StackFrame> site{};
  Stack request{};
  Stack retry{};
  Origins origins{};  // Of its faults, for the saved scenario.

  // In a suite: the test that its run is of, and all that reach it.
  std::string test{};
  std::set<std::string> tests{};

  // From a search.
  Rank rank{};
  std::size_t plans = 1;
  std::set<std::string> reached_by{};
  std::string replay{};  // The saved scenario.
  std::vector<std::string> replay_flags{};
  std::vector<Event> transcript{};
  std::shared_ptr<const KeptFiles> files{};
  SecretList secrets{};  // Those of its run.

  std::string provider() const { return cause.substr(0, cause.find('.')); }
};

Finding make_finding(const Trial& trial, const Violation& violation, const Reference& reference,
                     Rules rules, std::size_t own_faults);
// The same, without the timeline, the hash, the site and the advice.
Finding outline_finding(const Trial& trial, const Violation& violation, const Reference& reference);

struct Cell {
  std::size_t tried = 0;
  std::size_t broke = 0;
};

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

struct Coverage {
  std::string search;    // Equal for the shards of one search.
  bool complete = true;  // Nothing stopped it early.
  std::size_t depth = 0;
  std::size_t plans = 0;
  std::size_t never_fired = 0;
  std::size_t skipped = 0;  // Further plans, each of which could not differ from one of those.
  using Grid = std::map<std::string, std::map<std::string, Cell>>;
  Grid grid;   // By operation, then fault.
  Grid sites;  // By the line that made the request, as in "deploy.py:4 in once", then fault.
  std::set<std::string> left_out;
  std::size_t planned = 0;  // Plans that it meant to consider, and those that it got to.
  std::size_t done = 0;

  using FaultsBy = std::map<std::string, std::set<std::string>>;
  FaultsBy gave_up;  // By operation: the transient faults that the client failed on, needlessly.
  FaultsBy errors;   // By each error that it ended with, with N for each number.
  std::map<std::string, std::string> error_examples;

  std::size_t percent() const { return planned == 0 ? 100 : 100 * done / planned; }
};

// What became of one test of a suite.
struct TestState {
  enum class Kind {
    searched,    // It got faults.
    shared,      // Its requests got theirs in other tests.
    searchable,  // No fault was asked for, or time ran out first.
    stopped,     // A doubt says why it cannot be searched.
    untouched,   // It touches no fake.
    refused,     // It touches none, but was refused a connection.
    skipped,
    own_faults,  // It chooses its faults itself.
    opted_out,
  };
  static constexpr auto names =
      std::to_array<std::string_view>({"searched", "shared", "searchable", "stopped", "untouched",
                                       "refused", "skipped", "own_faults", "opted_out"});
  std::string name;
  Kind kind = Kind::untouched;

  std::string_view kind_name() const { return names.at(static_cast<std::size_t>(kind)); }
};

struct SuiteFacts {
  std::vector<TestState> tests;
  std::set<std::string> scenarios{};  // The names of its tests' own, which known findings may have.
};

struct Outcome {
  std::string name;
  std::string file;
  Verdict verdict = Verdict::pass;
  std::size_t runs = 0;
  std::vector<Finding> findings;
  std::vector<std::string> expected;      // Invariants that the scenario says must break.
  std::vector<std::string> unmet;         // Other expectations that did not hold.
  std::set<Remark> inconclusive_reasons;  // Why nothing, or not everything, was proved.
  std::set<Remark> warnings;
  std::set<std::string> notes;  // What --strict would make findings of.
  std::optional<Coverage> coverage;
  Shard shard;
  std::optional<SuiteFacts> suite;

  // Of the run with exactly the scenario's faults, or else the fault-free one.
  std::string trace_hash;
  Duration simulated{};
  std::vector<Event> timeline;
  std::vector<Event> fault_free_timeline;
  // Only if they were asked for.
  std::vector<Event> transcript;
  std::vector<Event> fault_free_transcript;
  std::shared_ptr<const KeptFiles> files;
  std::shared_ptr<const KeptFiles> fault_free_files;
  std::vector<Claim> answers;  // Those of the fault-free run.

  SecretList secrets;  // Those of each run that it quotes. They are in no report.
};

// Says in `outcome` what one run shows, apart from its findings.
void describe_run(const Trial& trial, const Reference& reference, Outcome& outcome);
// Adds its findings, and what could not be judged or never fired.
void add_findings(const Trial& trial, const Reference& reference, const Rules& rules,
                  std::size_t own_faults, Outcome& outcome);

// Remembers the credentials of a run of which `outcome` may come to quote something.
void note_secrets(const Trial& trial, Outcome& outcome);
// Hides those and `given` in all of its text. No outcome is shown or saved before this.
void hide_secrets(Outcome& outcome, const Secrets& given);

// Sets the verdict from all the rest.
void decide_verdict(Outcome& outcome);
// Whether a finding is one that fails its outcome: neither expected nor known.
bool counts_against(const Outcome& outcome, const Finding& finding);
// Adds another shard of the same search, or the search of another test.
void merge_shard(Outcome& whole, Outcome shard);

}  // namespace misfire
