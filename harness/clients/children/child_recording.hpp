// All that one child program did, with what it started in turn: enough to do the same without it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/clients/bridge/recording.hpp"
#include "harness/clients/files/view.hpp"
#include "harness/history/ledger.hpp"
#include "harness/provider/message.hpp"

namespace misfire {

struct ChildRecording {
  std::uint64_t key = 0;  // Equal for programs that are started in the same way.
  // Times count from its start, and connections from its first. The last is `exited`.
  std::vector<Recording::Event> events{};
  std::vector<Call> requests{};  // Only what a fault's address can name.

  // A hash of what it found at each path that it looked at or, if the flag is set, listed.
  std::map<std::pair<std::string, bool>, std::uint64_t> files{};

  // Threads may act in any order between two things that they hear, so that order does not count.
  bool agrees_with(const ChildRecording& other) const;
};

// Whether the program does that, and does not only learn of it.
bool is_an_act(const Recording::Event& event);
// Equal for as long as a program that looks there finds the same.
std::uint64_t hash_of_file(files::View& view, const std::string& path, bool is_listed);

// What differs from one start of the client to the next, and must be in no child's recording.
class Particulars {
 public:
  using Environment = std::vector<std::string>;
  // `given` is the `usual` environment with whatever only this start has been told.
  Particulars(const Fields& aliases, const Environment& usual, const Environment& given);

  std::string hide(std::string text) const;
  std::string restore(std::string text) const;
  // How a child's environment differs from the one that the client was given.
  std::string changes_in(const std::vector<std::string_view>& environment) const;

 private:
  Fields placeholders_;
  std::set<std::string, std::less<>> usual_names_;
  std::set<std::string, std::less<>> variables_;  // As NAME=VALUE.
};

}  // namespace misfire
