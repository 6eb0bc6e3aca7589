// What a run has changed, and going back to what it had changed earlier.
#include <fcntl.h>

#include <algorithm>

#include "harness/clients/files/view.hpp"
#include "harness/clients/system/proc_files.hpp"

namespace misfire::files {
namespace {

// Through a descriptor that also writes. The store clears each new file's access time.
bool has_been_read(const std::string& real) {
  struct stat status {};
  return lstat(real.c_str(), &status) == 0 && status.st_atime != 0;
}

}  // namespace

std::vector<Written> View::written_by(Party party) {
  std::vector<Written> files;
  for (const auto& known : state_.records) {
    if (known.type != S_IFREG || !known.old_size || known.changed_by != party ||
        known.shown.stx_nlink == 0 || is_bytecode(known.path))
      continue;
    files.push_back({known.path, known.real, *known.old_size,
                     known.was_read_back || (known.is_own && has_been_read(known.real))});
  }
  for (const auto& [path, old_size] : state_.shared_files) {
    if (party == Party::client) files.push_back({path, path, old_size});
  }
  std::ranges::sort(files, {}, &Written::path);
  return files;
}

std::vector<std::string> View::changed_paths() const {
  std::set<std::string> paths;
  for (const auto& known : state_.records) {
    if (known.type != S_IFDIR) paths.insert(known.path);
    for (const auto& name : known.names) paths.insert(join(known.path, name.first));
  }
  std::erase_if(paths, is_bytecode);
  return {paths.begin(), paths.end()};
}

void View::finish() {
  common_.note_whole_run();
  keep_bytecode();
}

void View::keep_bytecode() {
  // Bytecode is trusted if its source has the same size and time, which those of two runs may have.
  for (const auto& known : state_.records) {
    if (known.path.ends_with(".py") && store_.holds(known.real)) return;
  }
  for (const auto& known : state_.records) {
    if (known.is_own && known.type == S_IFREG && known.path.ends_with(".pyc") &&
        is_bytecode(known.path) && known.shown.stx_nlink > 0 &&
        !is_within(known.path, setup_.folder))
      common_.keep_bytecode(known.path, read_proc(known.real));
  }
}

void View::undo_changes_of(Party party) {
  for (auto& known : state_.records) {
    std::erase_if(known.names, [&](const auto& name) { return name.second.party == party; });
    const bool was_removed = known.shown.stx_nlink == 0 && known.changed_by == Party::misfire;
    if (known.original.empty() || (known.changed_by != party && !was_removed)) continue;
    known.path = known.real = known.original;
    known.is_own = false;
    known.old_size.reset();
    status({known.path, known.real, known.type}, known.shown);
  }
  std::erase_if(being_written_, [&](int index) { return !state_.records[index].is_own; });
}

View::State View::save(const std::vector<std::string>& in_use) {
  notice_writes();
  state_.opened.clear();
  for (const auto& real : in_use) {
    if (struct stat status{}; !store_.holds(real) && stat(real.c_str(), &status) == 0)
      state_.opened.insert({status.st_dev, status.st_ino});
  }
  for (auto& known : state_.records) {
    known.was_read_back = known.was_read_back || (known.is_own && has_been_read(known.real));
    known.is_own = false;
    known.opens_under_way = 0;
  }
  being_written_.clear();
  store_.keep();
  return state_;
}

void View::restore(const State& state) {
  store_.clear();
  state_ = state;
  being_written_.clear();
  watched_.clear();
  inexact_since_.reset();
}

std::string View::reopen(const std::string& real, int flags) {
  const auto known = state_.by_real.find(real);
  if (!store_.holds(real) || known == state_.by_real.end()) return real;
  auto entry = entry_of(known->second);
  own_copy(entry, /*with_content=*/true);
  if ((flags & O_ACCMODE) != O_RDONLY) {
    begin_open(entry, flags, Party::misfire);
    end_open(entry);
  }
  return entry.real;
}

}  // namespace misfire::files
