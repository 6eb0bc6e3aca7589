// A program that really runs, with all that it starts, and what it has been seen to do.
#pragma once

#include "fakes/guest/real/file_mirror.hpp"
#include "harness/base/strings.hpp"
#include "harness/history/recorder.hpp"

namespace misfire::guest {

class MeasuredProgram {
 public:
  // A program that a rule speaks of is taken at the rule's word.
  explicit MeasuredProgram(ProgramStart described) : start(std::move(described)) {
    start.is_real = true;
    if (!std::exchange(start.opaque, false)) return;
    start.effects = Effects::none;
    start.side_effects = false;
  }

  bool is_measured() const { return start.effects != Effects::assumed; }
  // As far as can be told before its files have been compared.
  bool may_have_side_effects() const { return is_measured() ? has_tried_ : start.side_effects; }

  void note_attempt_on(const std::string& path) { has_tried_ = has_tried_ || !is_a_cache(path); }
  void note_connection(bool to_the_outside) {
    has_tried_ = true;
    connections_ = std::max(connections_, to_the_outside ? Effects::changes : Effects::talks);
  }
  void note(const FileMirror::Difference& difference) {
    if (is_a_cache(difference.path)) return;
    const auto found = as_it_found_them_.try_emplace(difference.path, difference.before).first;
    if (found->second == difference.after) as_it_found_them_.erase(found);
  }
  void record_effects(Recorder& record) const {
    if (id && is_measured())
      record.program_measured(*id, as_it_found_them_.empty() ? connections_ : Effects::changes);
  }

  ProgramStart start;
  std::optional<ProgramId> id;  // Nothing if its command line is in no history.

 private:
  static bool is_a_cache(const std::string& path) {
    const auto folders = path + '/';
    return contains(folders, "/__pycache__/") || contains(folders, "/.cache/") ||
           contains(folders, "/.pytest_cache/");
  }

  // The files that are now otherwise.
  std::map<std::string, FileMirror::Fingerprint> as_it_found_them_;
  Effects connections_ = Effects::none;
  bool has_tried_ = false;
};

}  // namespace misfire::guest
