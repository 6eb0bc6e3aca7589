#include "harness/report/sarif_rules.hpp"

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"
#include "harness/findings/blame.hpp"
#include "harness/report/finding_text.hpp"

namespace misfire {

RuleHelp help_for_rule(std::string_view rule) {
  static const std::map<std::string_view, std::string> by_mistake{
      {mistake::blind_retry,
       "A request can take effect although its reply is lost, late or an error. Before you send it "
       "again, look it up, or give it a name that the server accepts only once."},
      {mistake::unchecked_result,
       "A reply can be an error, or break off half-way. Check its status, its end and the "
       "command's exit code before you use it, and fail if trying again does not help."},
      {mistake::hidden_loss,
       "Some protocols end a broken stream just as they end a whole one. Put a length, a checksum "
       "or an end marker in the data itself, and check it."},
      {mistake::race,
       "Work on a server can take longer than usual. Wait until it has ended, and not for a fixed "
       "time."},
      {mistake::split_read,
       "A stream can be split at any byte. Keep what is left of one read, and join it to the "
       "next."},
      {mistake::leak,
       "What a failed or repeated request created may exist all the same. Remove it on every way "
       "out, and check that the removal worked."},
      {mistake::no_clean_up,
       "The client makes a resource or starts a command, and on some path never cleans it up. "
       "Arrange the clean-up as soon as the name is known, so that it also runs after a failure."},
      {mistake::no_deadline,
       "A connection can stay open and silent for ever. Give each request, and each program that "
       "makes one, a time limit."},
      {mistake::missed_end,
       "A stream can end or fail before the event that you wait for. Handle its end and its "
       "errors, and give the wait a deadline."},
      {mistake::retry_policy,
       "Limit the attempts, pause between them, obey Retry-After, and stop at a permanent error."},
      {mistake::gives_up,
       "The scenario says that the client must succeed under this fault. Try again where that is "
       "safe, and for long enough that the fault can clear."}};
  if (const auto help = by_mistake.find(rule); help != by_mistake.end())
    return {concat({"The code ", describe_mistake(rule)}), help->second};
  if (rule == unmet_expectation_rule) {
    return {"A scenario's expectation was not met",
            "The run did not end as the scenario says it must. Fix the client, or change the "
            "scenario's expect key."};
  }
  // The first release's reports name no mistake.
  const auto invariant = std::ranges::find(invariants(), rule, &Invariant::name);
  return {concat({"A fault breaks ", rule}),
          invariant == invariants().end()
              ? "This version of misfire does not know the rule."
              : concat({"This must hold under every fault. ", invariant->holds_when, "."})};
}

}  // namespace misfire
