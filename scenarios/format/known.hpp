// The known-findings file: findings that a team has accepted for now.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire {

class KnownFindings {
 public:
  // Throws InputError. With `may_be_new`, a file that is not there is an empty list.
  KnownFindings(std::filesystem::path file, bool may_be_new);

  // Marks the findings that are listed, and warns of entries that should have been found.
  void apply(Outcome& outcome) const;
  // Lists the findings that fail `outcome`. They reach the file at `save`.
  void accept(const Outcome& outcome);
  // Adds them to what the file holds by now, since other searches may be accepting too.
  void save() const;

 private:
  struct Entry {
    std::string scenario;
    std::string invariant;
    std::string cause;
    std::string note;
    // An entry from before findings had these two lacks them, and so covers any.
    std::optional<std::string> subject{};
    std::optional<std::set<std::string>> classes{};

    bool is_about(const Finding& finding, const Secrets& secrets) const;
    // Whether they differ in no more than their notes.
    bool is_like(const Entry& other) const;
  };

  std::vector<Entry> entries_in(const std::string& text) const;
  std::string with_accepted(const std::optional<std::string>& text) const;

  std::filesystem::path file_;
  std::vector<Entry> entries_;
  std::vector<Entry> accepted_;
  std::map<std::string, SecretList> secrets_;  // By scenario.
  bool is_new_ = false;
};

}  // namespace misfire
