#include "harness/clients/process/own_code.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "harness/base/strings.hpp"
#include "harness/clients/process/view_setup.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

// Whether a package manager has filled one of the folders between `folder` and `file`.
bool is_installed(const fs::path& file, const fs::path& folder) {
  constexpr auto names =
      std::to_array<std::string_view>({"site-packages", "dist-packages", "node_modules", "vendor",
                                       ".cargo", ".rustup", "_deps", "misfire_pytest"});
  std::error_code unreadable;
  for (auto above = file.parent_path(); above != folder && above.has_relative_path();
       above = above.parent_path()) {
    if (std::ranges::count(names, above.filename().string()) > 0 || above == "/usr" ||
        above.string().ends_with("/pkg/mod") || exists(above / "pyvenv.cfg", unreadable) ||
        exists(above / "conda-meta", unreadable))
      return true;
  }
  return false;
}

bool is_named_like_a_script(const fs::path& file) {
  constexpr auto endings = std::to_array<std::string_view>(
      {".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".bash"});
  return std::ranges::count(endings, file.extension().string()) > 0;
}

}  // namespace

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

fs::path project_root_of(const fs::path& folder) {
  const fs::path real = real_path_of(folder.empty() ? "." : folder);
  // A repository of dotfiles is no project.
  const char* home = std::getenv("HOME");
  std::error_code unreadable;
  for (auto above = real; above.has_relative_path(); above = above.parent_path()) {
    if (home != nullptr && above == home) break;
    if (exists(above / ".git", unreadable)) return above;
  }
  const auto here = fs::current_path();
  return is_within(real, here) && here.has_relative_path() ? here : real;
}

OwnCode::OwnCode(const Program& program)
    : root_(program.root.empty() ? project_root_of(program.directory) : program.root),
      folders_{root_},
      named_files_(program.named_files),
      all_runs_(program.all_runs) {
  for (const auto& source : program.sources) folders_.emplace_back(real_path_of(source));
  for (const auto& word : program.argv) {
    std::error_code missing;
    const auto script = canonical(program.directory / word, missing);
    if (!missing && is_named_like_a_script(script) && !is_installed(script, "/"))
      folders_.push_back(script.parent_path());
  }
}

std::optional<std::string> OwnCode::name_of(const fs::path& file) const {
  const bool is_in_project = is_within(file, root_);
  for (const auto& folder : folders_) {
    if (is_within(file, folder) && (file == folder || !is_installed(file, folder)))
      return file.lexically_relative(is_in_project ? root_ : folder.parent_path());
  }
  for (const auto& name : named_files_) {
    if (is_in_project ? file == root_ / name
                      : file.string().ends_with('/' + name) && !exists(root_ / name))
      return name;
  }
  return std::nullopt;
}

const std::optional<OwnCode::File>& OwnCode::look_up(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (!is_new) return entry->second;
  std::error_code missing;
  const auto real = fs::canonical(file, missing);
  if (auto name = missing || !is_regular_file(real) ? std::nullopt : name_of(real)) {
    auto& lines = entry->second.emplace(File{std::move(*name), {}}).lines;
    std::ifstream text(real);
    for (std::string line; std::getline(text, line);) lines.emplace_back(trim(line));
  }
  return entry->second;
}

void OwnCode::describe(StackFrame& frame) {
  // A longer line is generated code, which nobody reads.
  constexpr std::size_t longest_line = 1000;
  const auto& file = look_up(frame.file);
  if (!file || frame.line < 1 || frame.line > std::ssize(file->lines)) return;
  frame.is_users = true;
  frame.file = file->name;
  const auto& code = file->lines[frame.line - 1];
  if (code.size() <= longest_line) frame.code = code;
}

}  // namespace misfire
