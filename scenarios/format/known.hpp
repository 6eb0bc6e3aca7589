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
  using Names = std::set<std::string>;

  // It names a cause by its mistake and place, or for a finding with no site by its operation.
  struct Entry {
    std::string scenario;
    std::string invariant;
    std::string cause;
    std::string note;
    // Where one of these is missing, the entry covers any.
    std::optional<std::string> subject{};
    std::optional<Names> classes{};
    std::optional<Names> callers{};
    std::optional<Names> commands{};
    std::optional<Names> tests{};
    std::string mistake{};
    std::string file{};
    std::string function{};
    std::string provider{};

    bool is_about(const Finding& finding, const Occurrence& occurrence,
                  const Secrets& secrets) const;
    std::string describe() const;
    bool has_the_cause_of(const Entry& other) const;
  };

  static Entry entry_for(const Finding& finding, const std::string& scenario);
  static void add(std::vector<Entry>& entries, const Entry& entry);
  // What the entries leave uncovered, as sentences. Nothing if none is about this finding.
  std::optional<Names> news_in(const Finding& finding, const Outcome& outcome,
                               const Secrets& secrets) const;
  std::vector<Entry> entries_in(const std::string& text) const;
  std::string with_accepted(const std::optional<std::string>& text) const;

  std::filesystem::path file_;
  std::vector<Entry> entries_;
  std::vector<Entry> accepted_;
  std::map<std::string, SecretList> secrets_;  // By scenario.
  bool is_new_ = false;
};

}  // namespace misfire
