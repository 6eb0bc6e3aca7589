// Which source files are the user's own, and what they are called in a report.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/clients/process/program.hpp"
#include "harness/history/stack.hpp"

namespace misfire {

// The repository that `folder` is in. With none, this folder if it holds `folder`, or else
// `folder`.
std::filesystem::path project_root_of(const std::filesystem::path& folder);
// Both must be absolute, with no links.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

class OwnCode {
 public:
  explicit OwnCode(const Program& program);

  // These two take an absolute path.
  bool has(const std::string& file) { return look_up(file).has_value(); }
  // If the frame is in the user's code, gives it the file's name in reports and its line's text.
  void describe(StackFrame& frame);
  // Where to keep what is costly to learn about that code.
  AllRuns& all_runs() const { return *all_runs_; }

 private:
  struct File {
    std::string name;
    std::vector<std::string> lines;
  };

  const std::optional<File>& look_up(const std::string& file);
  std::optional<std::string> name_of(const std::filesystem::path& file) const;

  std::filesystem::path root_;
  std::vector<std::filesystem::path> folders_;
  std::vector<std::string> named_files_;
  std::shared_ptr<AllRuns> all_runs_;
  std::map<std::string, std::optional<File>> files_;
};

}  // namespace misfire
