#include "scenarios/suite/shares.hpp"

#include <algorithm>
#include <tuple>

#include "harness/history/frames.hpp"

namespace misfire::suite {
namespace {

// Tests that are alike on one class of request. One of them must be searched for it.
struct Need {
  std::string class_name;
  std::vector<SurveyedTest*> tests{};
};

// A finding fails no test that is expected to fail, and a scenario's faults are one test's own.
bool may_stand_for_others(const SurveyedTest& test) {
  return !test.test.expects_failure && test.scenario->faults.empty();
}

std::vector<const Reaction*> reactions_to(const std::string& class_name, const SurveyedTest& test) {
  std::vector<const Reaction*> reactions;
  for (auto one = test.reactions.lower_bound({class_name, ""});
       one != test.reactions.end() && one->first.first == class_name; ++one)
    reactions.push_back(&one->second);
  return reactions;
}

bool were_seen_to_differ(const std::string& class_name, const SurveyedTest& one,
                         const SurveyedTest& other) {
  return std::ranges::any_of(one.reactions, [&](const auto& entry) {
    const auto same = other.reactions.find(entry.first);
    return entry.first.first == class_name && same != other.reactions.end() &&
           same->second.behaviour() != entry.second.behaviour();
  });
}

// The higher, the surer it is that the test would notice a wrong result.
int scrutiny_of(const std::string& class_name, const SurveyedTest& test) {
  if (std::ranges::any_of(reactions_to(class_name, test), &Reaction::failed_a_check)) return 2;
  const auto reads = [&](const Request& one) {
    return one.class_name == class_name && one.reads_data;
  };
  return test.checks_data && std::ranges::any_of(test.requests, reads) ? 1 : 0;
}

// The rarest first, since a test that must be searched anyway can take on other classes for little.
std::vector<Need> needs_of(const std::vector<SurveyedTest*>& tests) {
  using Key = std::tuple<std::string, std::string, std::string, std::pair<bool, bool>>;
  std::map<Key, Need> by_behaviour;
  const auto add = [&](const Key& key, SurveyedTest* test) {
    auto& alike = by_behaviour.try_emplace(key, Need{std::get<1>(key)}).first->second.tests;
    if (alike.empty() || alike.back() != test) alike.push_back(test);
  };
  for (auto* test : tests) {
    const auto& world = test->scenario->source;
    for (const auto& request : test->requests) add({world, request.class_name, "", {}}, test);
    for (const auto& [tried, reaction] : test->reactions)
      add({world, tried.first, tried.second, reaction.behaviour()}, test);
  }
  std::vector<Need> needs;
  for (auto& [key, need] : by_behaviour) {
    if (!need.class_name.empty()) needs.push_back(std::move(need));
  }
  std::ranges::stable_sort(needs, {}, [](const Need& need) { return need.tests.size(); });
  return needs;
}

bool makes(const SurveyedTest& test, const std::string& class_name) {
  return std::ranges::count(test.requests, class_name, &Request::class_name) > 0;
}

}  // namespace

std::vector<Share> shares_of(std::vector<SurveyedTest>& tests, bool is_shared) {
  // They are all in one vector, so these are in the suite's order.
  std::map<SurveyedTest*, Share> shares;
  std::vector<SurveyedTest*> sharing;
  for (auto& test : tests) {
    if (test.state != TestState::Kind::searchable) continue;
    const bool shares_classes = is_shared && may_stand_for_others(test);
    if (shares_classes) sharing.push_back(&test);
    if (!shares_classes || makes(test, "") || test.is_odd) shares[&test].test = &test;
  }
  for (const auto& need : needs_of(sharing)) {
    const auto& name = need.class_name;
    auto* best = std::ranges::min(need.tests, {}, [&](SurveyedTest* test) {
      const auto share = shares.find(test);
      const bool is_searched = share != shares.end();
      return std::tuple(-scrutiny_of(name, *test),
                        !(is_searched && share->second.stands_for.contains(name)), !is_searched,
                        test->requests.size());
    });
    shares[best].test = best;
    const auto [alike, is_new] = shares[best].stands_for.try_emplace(name);
    if (!is_new) continue;
    std::ranges::copy_if(sharing, std::back_inserter(alike->second), [&](const auto* other) {
      return other->scenario == best->scenario && makes(*other, name) &&
             !were_seen_to_differ(name, *best, *other);
    });
  }
  std::vector<Share> all;
  for (auto& [test, share] : shares) {
    for (const auto& request : test->requests) {
      if (is_shared && may_stand_for_others(*test) && !request.class_name.empty() &&
          !share.stands_for.contains(request.class_name))
        share.left_to_others.insert(request.class_name);
    }
    all.push_back(std::move(share));
  }
  return all;
}

std::set<std::string> tests_that_reach(const Finding& finding, const Share& share) {
  const auto goes_through = [&](const Request& request) {
    return std::ranges::any_of(finding.occurrences, [&](const Occurrence& occurrence) {
      const auto has_function = [&](const std::string& function) {
        return std::ranges::count(request.frames, function, function_of) > 0;
      };
      return (has_function(function_of(*finding.site)) ||
              std::ranges::count(request.frames, occurrence.line, line_of) > 0) &&
             (occurrence.caller.empty() || has_function(occurrence.caller));
    });
  };
  std::set<std::string> names{share.test->test.name};
  for (const auto& request : share.test->requests) {
    const auto alike = share.stands_for.find(request.class_name);
    if (!finding.site || alike == share.stands_for.end() || !goes_through(request)) continue;
    const bool takes_a_check = finding.violation.invariant == "complete_read" &&
                               scrutiny_of(request.class_name, *share.test) > 0;
    for (const auto* other : alike->second) {
      if (!takes_a_check || scrutiny_of(request.class_name, *other) > 0)
        names.insert(other->test.name);
    }
  }
  return names;
}

}  // namespace misfire::suite
