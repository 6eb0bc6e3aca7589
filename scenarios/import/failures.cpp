#include "scenarios/import/failures.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "scenarios/import/readers.hpp"

namespace misfire::importer {
namespace {

// How many clues away the same request may have been logged again.
constexpr std::size_t reach = 8;

// A reply's head is logged before its body breaks off. A request with no reply is logged only if a
// retry gets one.
const Clue* logged_nearby(const Clues& clues, std::size_t index) {
  const auto& clue = clues[index];
  const auto fits = [&](const Clue& other) {
    return !other.target.path.empty() &&
           (clue.target.method.empty() || other.target.method.empty() ||
            other.target.method == clue.target.method);
  };
  const bool replied = clue.has(sign::mid_reply) || clue.symptom == Symptom::status;
  for (std::size_t step = 1; step <= reach; ++step) {
    if (step <= index && fits(clues[index - step]) &&
        (replied || clues[index - step].symptom == clue.symptom)) {
      return &clues[index - step];
    }
    if (!replied && index + step < clues.size() && fits(clues[index + step])) {
      return &clues[index + step];
    }
  }
  return nullptr;
}

// urllib3's retries and most errors give a path with no method, and its replies give both.
void fill_in_methods(Clues& clues) {
  std::map<std::string_view, std::string_view> methods;
  for (const auto& clue : clues) {
    if (!clue.target.method.empty()) methods.emplace(clue.target.path, clue.target.method);
  }
  for (auto& clue : clues) {
    auto& target = clue.target;
    if (const auto known = methods.find(target.path);
        known != methods.end() && target.method.empty() && !target.path.empty()) {
      target.method = known->second;
    }
    target.websocket = target.websocket || clue.has(sign::websocket);
    if (target.websocket && target.method.empty()) target.method = "GET";
  }
}

// An error is often logged bare, and then raised with its URL or its frames.
void complete_bare_errors(Clues& clues) {
  const auto complete = [](Clue& bare, const Clue& full) {
    if (bare.reader != error_reader || !bare.call.empty() || !bare.target.path.empty() ||
        (full.call.empty() && full.target.path.empty()) || bare.symptom != full.symptom ||
        bare.status != full.status ||
        (bare.details & ~full.details & (sign::reset | sign::mid_reply)) != 0) {
      return;
    }
    bare.details |= full.details;
    bare.call = full.call;
    bare.target = full.target;
    if (full.reader == error_reader) bare.guesses = full.guesses;
  };
  for (std::size_t i = clues.size(); i > 1; --i) complete(clues[i - 2], clues[i - 1]);
  for (std::size_t i = 1; i < clues.size(); ++i) complete(clues[i], clues[i - 1]);
}

Failure identify(const Clues& clues, std::size_t index, Operations& operations) {
  const auto& clue = clues[index];
  std::optional<Naming> naming;
  const auto* nearby =
      clue.operation.empty() && clue.call.empty() ? logged_nearby(clues, index) : nullptr;
  if (!clue.target.path.empty()) {
    naming = operations.name(clue.target);
  } else if (nearby != nullptr) {
    naming = {operations.name(nearby->target).operation,
              "the operation, from a request that was logged nearby"};
  } else {
    naming = operations.guess(clue);
  }
  if (!naming) {
    naming = {"sandbox.exec", "the operation; the evidence has no URL, and nothing else names it"};
  }
  Failure failure{clue, naming->operation, !naming->guess.empty() || clue.target.path.empty()};
  failure.match = naming->match;
  // Only an exec's upgrade words a missing reply as Go words one that broke off.
  if (clue.has(sign::unnamed) && failure.operation != clue.operation) {
    failure.clue.details |= sign::mid_reply;
  }
  if (!naming->guess.empty()) failure.guesses.push_back(naming->guess);
  failure.guesses.insert(failure.guesses.end(), clue.guesses.begin(), clue.guesses.end());
  return failure;
}

// Reports of one failure, in one form, with no success between.
struct Run {
  int reports = 0;
  std::size_t wording = 0;

  // Returns the attempts so far. A second report that is the first word for word is a copy.
  int add(const Clue& clue) {
    const bool same = std::exchange(wording, clue.wording) == clue.wording && wording != 0;
    return ++reports == 2 && same ? 1 : reports;
  }
};

// Each layer that a failure passes may log it in its own form, so the forms are counted apart.
struct History {
  std::size_t requests = 0;
  std::map<std::tuple<std::size_t, std::string_view, std::size_t>, Run> runs;
};

// A client's broken connection beside a restart is that restart, and tells which request it hit.
void blame_restarts(std::vector<Failure>& failures) {
  for (std::size_t i = 1; i < failures.size(); ++i) {
    const bool restart_first = failures[i - 1].clue.symptom == Symptom::restart;
    auto& restart = failures[restart_first ? i - 1 : i];
    const auto broken = failures.begin() + (restart_first ? i : i - 1);
    if (restart.clue.symptom != Symptom::restart || broken->clue.symptom != Symptom::closed ||
        !broken->operation.starts_with("docker.") ||
        (!restart.clue.target.path.empty() && restart.operation != broken->operation)) {
      continue;
    }
    if (restart.clue.target.path.empty()) {
      restart.operation = broken->operation;
      restart.guesses[0] = "that the restart caused the broken connection that is logged beside it";
    }
    failures.erase(broken);
  }
}

}  // namespace

std::vector<Failure> gather_failures(Clues clues, Operations& operations) {
  constexpr Details telling = sign::reset | sign::mid_reply | sign::graceful;
  complete_bare_errors(clues);
  fill_in_methods(clues);
  std::vector<Failure> failures;
  std::map<std::tuple<std::string, Symptom, Details, int>, std::size_t> known;
  std::map<std::string, History> histories;
  for (std::size_t i = 0; i < clues.size(); ++i) {
    const auto& clue = clues[i];
    if (clue.symptom == Symptom::none) {
      if (clue.target.path.empty()) continue;
      auto& history = histories[operations.name(clue.target).operation];
      ++history.requests;
      history.runs.clear();
      continue;
    }
    auto failure = identify(clues, i, operations);
    auto& history = histories[failure.operation];
    // The last of those is the one that failed, if it was logged before it did.
    const bool logged = clue.has(sign::mid_reply) || clue.symptom == Symptom::restart;
    failure.earlier = history.requests - (logged && history.requests > 0 ? 1 : 0);
    const int status = clue.symptom == Symptom::status ? clue.status : 0;
    const auto [entry, is_new] = known.try_emplace(
        {failure.operation, clue.symptom, failure.clue.details & telling, status}, failures.size());
    if (is_new) failures.push_back(std::move(failure));
    auto& first = failures[entry->second];
    first.clue.details |= clue.details & sign::persistent;
    first.times =
        std::max(first.times, history.runs[{entry->second, clue.reader, clue.form}].add(clue));
  }
  blame_restarts(failures);
  return failures;
}

}  // namespace misfire::importer
