// Which test gets the faults for each class of request. A class is searched once for each way in
// which tests were seen to take a fault on it, in the cheapest test that checks its result.
#pragma once

#include "scenarios/suite/survey.hpp"

namespace misfire::suite {

struct Share {
  SurveyedTest* test = nullptr;
  std::set<std::string> left_to_others{};
  // Its own classes, each with the tests that it stands for there, itself included.
  std::map<std::string, std::vector<const SurveyedTest*>> stands_for{};
};

// For the searchable tests that have a share, in the suite's order. With `is_shared` false, each
// has all of its own classes.
std::vector<Share> shares_of(std::vector<SurveyedTest>& tests, bool is_shared);
// The names of the tests that have the mistake which the share's test has shown.
std::set<std::string> tests_that_reach(const Finding& finding, const Share& share);

}  // namespace misfire::suite
