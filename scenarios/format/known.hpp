// The known-findings file: findings that a team has accepted for now.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/judge/outcome.hpp"

namespace misfire {

class KnownFindings {
 public:
  // Throws InputError. With `may_be_new`, a file that is not there is an empty list.
  KnownFindings(std::filesystem::path file, bool may_be_new);

  // Marks the findings that are listed, and warns of entries that should have been found.
  void apply(Outcome& outcome) const;
  // Lists the findings that fail `outcome`. They reach the file at `save`.
  void accept(const Outcome& outcome);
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

    bool is_about(const Finding& finding) const;
  };

  std::filesystem::path file_;
  std::vector<Entry> entries_;
  bool has_comments_ = false;
  bool changed_ = false;
};

}  // namespace misfire
