// A run's private view of the machine's files: they are as misfire found them, plus what the run
// itself has changed.
//
// The view is a table in memory, with one record for each file or folder that the run has changed.
// A folder's record lists the names that were added or removed, and all its other names come from
// the machine. A file that is written is first copied to the store, so the kernel itself does the
// reading, writing, mapping and locking. For example, after `mv logs old; echo x >> old/a`:
//
//   /work        names: "logs" is removed, "old" is the next record
//   /work/old    its other names come from the machine's /work/logs
//   /work/old/a  its content is in the store's file 1
//
// The view makes no call for the client. The supervisor asks it what a path leads to, and then
// points the client's call there or answers it. Functions that return an int return an errno or 0.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "harness/clients/files/common.hpp"
#include "harness/clients/files/store.hpp"

namespace misfire::files {

enum class Party { misfire, client, service };

struct Caller {
  Party party = Party::misfire;
  pid_t process = 0;
  pid_t thread = 0;
};

// One name in a folder.
struct Listed {
  std::string name;
  ino_t inode = 0;
  unsigned char type = 0;
  std::int64_t next = 0;  // The position from which the listing goes on after it.
};

// A regular file that a run has written, or has moved or linked into place.
struct Written {
  std::string path;
  std::string real;
  std::uint64_t old_size = 0;  // So many bytes at its start were there before the run.
  bool was_read_back = false;
};

class View {
 public:
  struct Setup {
    std::string folder;                 // The run's own, which will hold the store.
    std::vector<std::string> shared{};  // Changes within these reach the machine.
    std::string cache{};                // Shared too, and no part of the result.
    std::string answer_file{};          // Hidden at the start of a run, and never shared.
    // The content that the run finds at a path in place of the machine's, if any.
    std::function<std::optional<std::string>(std::string_view path)> stand_in{};
    // Where a link leads that the run finds in place of the machine's folder, if anywhere.
    std::function<std::optional<std::string>(std::string_view path)> stand_in_folder{};
    std::optional<Duration> date{};  // When the run starts. Nothing on the real clock.
    bool sees_every_call = true;     // See `Common::needs_every_call`.
  };

  View(Setup setup, Common& common);
  const Setup& setup() const { return setup_; }

  // ---- Finding things: view_lookup.cpp.

  // A relative path starts from `base`.
  Place resolve(const Entry& base, std::string_view path, Follow follow, const Caller& caller = {});
  Place resolve(std::string_view absolute, Follow follow) { return resolve({}, absolute, follow); }
  // What a link such as /proc/PID/cwd or /proc/PID/fd/3 stands for. `target` is its text.
  Entry behind(const std::string& link, std::string target);
  std::string read_link(const Entry& link, const Caller& caller = {});
  // The view's name for a path that the kernel has given.
  std::string path_of(const std::string& real) const;
  // Whether the table is still empty, so that the kernel lists and finds what the view does.
  bool is_untouched() const { return state_.records.empty(); }
  bool is_removed(const Entry& entry) const;
  // Whether changes to it are the kernel's to make: it is shared, or no file on a disk.
  bool is_exempt(const Entry& entry) const;
  bool is_shared(std::string_view path) const;
  // For a folder that is about to be made: whether a shared path needs it on the machine.
  bool leads_to_shared(const Place& place) const;

  // ---- Names: view_names.cpp.

  bool lists_differently(const Entry& folder) const;
  // From position 0, or from a `next` of this function's or of the kernel's.
  std::vector<Listed> list(const Entry& folder, std::int64_t position, std::size_t most);
  int may_create(const Place& place);
  // `real` is from the store. With no name in `place`, the file is in no folder.
  Entry add(const Place& place, std::string real, mode_t type, Party party);
  int link(const Entry& file, const Place& to, Party party);
  int remove(const Place& place, bool as_folder, Party party);
  int rename(const Place& from, const Place& to, unsigned flags, Party party);
  // The view sends no events, so from now on a change in that folder cannot be kept private.
  void note_watch(const Entry& folder) { watched_.insert(folder.path); }
  // The abstract names that the run's sockets have been bound to.
  std::set<std::string>& abstract_sockets() { return abstract_sockets_; }

  // ---- Content: view_content.cpp.

  Store& store() { return store_; }
  // For a file or folder that exists, and is not exempt. Points `entry` at what to open.
  int prepare_open(Entry& entry, int flags, Party party);
  // The kernel has been told to open it for writing, and `end_open` is called once it has.
  void begin_open(const Entry& entry, int flags, Party party);
  void end_open(const Entry& entry) { --record(entry).opens_under_way; }
  // For a descriptor on `real`. False if the lock would be on the machine's file.
  bool prepare_lock(const Entry& entry, const std::string& real);
  // The backstop may have refused a write to this named pipe. The next run's will not.
  void note_refused_pipe(const Entry& entry);
  const std::set<std::string>& open_pipes() const { return open_pipes_; }
  // A file that has the bytecode which an earlier run left at this missing or stale path.
  std::optional<std::string> bytecode_for(const Entry& entry);
  // Applies `change` to a private copy. It returns what a system call does.
  int change_attributes(const Entry& entry, const std::function<int(const char*)>& change,
                        Party party);
  void note_shared_change(const std::string& path, std::optional<std::uint64_t> old_size = {});
  // For what only a run that stops at every call on files gets right.
  void need_every_call();
  // Whether runs have learnt something since this view was made.
  bool is_outdated() const {
    return (!setup_.sees_every_call && common_.needs_every_call()) ||
           copied_early_ != common_.copied_early() || open_pipes_ != common_.pipes();
  }
  // Whether this run has not been exact, in a way that the next will be.
  bool must_run_again() const { return inexact_since_.has_value(); }
  Duration inexact_for() const { return real_date() - inexact_since_.value(); }

  // ---- Times: view_times.cpp.

  // With `real_times`, a file of the machine's is not made to look as old as it is.
  int status(const Entry& entry, struct statx& status, bool real_times = false);
  // Whether the kernel's status of the machine's file at that path is also the view's.
  bool keeps_real_times(std::string_view path) const;
  int set_times(const Entry& entry, const timespec& accessed, const timespec& modified,
                Party party);
  // The simulated clock moves on.
  void advance_to(Duration date);

  // ---- Results and snapshots: view_results.cpp.

  std::vector<Written> written_by(Party party);
  // Each that has been written, made or removed, in order.
  std::vector<std::string> changed_paths() const;
  // Whether the run has changed a file that misfire did not make for it.
  bool has_changes() const { return state_.has_changes; }
  // Like `has_changes`, but leaves out the run's temporary folder and bytecode.
  bool has_lasting_changes() const { return state_.has_lasting_changes; }
  // The first file that it changed on the machine. Empty if there is none.
  const std::string& first_shared_change() const { return state_.first_shared_change; }
  // Tells later runs what this one has shown.
  void finish();
  void undo_changes_of(Party party);

  struct Record {
    struct Name {
      int record = unchanged;  // `unchanged` if it was removed.
      std::int64_t order = 0;
      Party party = Party::misfire;
    };
    std::string path;  // One of its names, or the last that it had.
    std::string real;
    std::string original;  // The machine's. Empty for a new one.
    mode_t type = 0;
    FileId id{};
    struct statx shown {};  // Only links, owner and times count. The rest comes from `real`.
    bool is_own = false;    // `real` is this run's to change, and no snapshot's.
    std::map<std::string, Name, std::less<>> names{};
    Party changed_by = Party::misfire;
    std::optional<std::uint64_t> old_size{};  // Set once it is part of the result.
    bool was_read_back = false;
    bool has_older_descriptors = false;  // Descriptors from before the copy lead to the original.
    int opens_under_way = 0;
  };
  struct State {
    std::vector<Record> records;
    std::map<FileId, int> by_id;  // Holds the machine's files only.
    std::map<std::string, int, std::less<>> by_real;
    std::set<FileId> opened;  // Files of the machine's that a descriptor may lead to.
    std::map<std::string, std::uint64_t> shared_files;  // With their old sizes.
    std::string first_shared_change;
    std::int64_t names_added = 0;
    Duration date{};
    Duration last_stamp{};
    bool has_moved_folders = false;
    bool has_changes = false;
    bool has_lasting_changes = false;
  };
  // For a run that has been stopped for good. `in_use` are the real paths that it has open or
  // mapped. From now on its files are copied before they are used, as the machine's are.
  State save(const std::vector<std::string>& in_use);
  void restore(const State& state);
  // What a copy of the client must open in place of `real`, which the client had open.
  std::string reopen(const std::string& real, int flags);

 private:
  struct Listing {
    std::vector<Listed> names;  // With the kernel's own positions.
    std::set<std::string, std::less<>> known;
  };

  Record& record(const Entry& entry) { return state_.records.at(entry.record); }
  Entry entry_of(int index) const;
  Entry on_machine(std::string path, std::string real, int& error);
  int step(Place& place);
  const Listing& listing_of(const std::string& folder, bool afresh);

  int record_for(const Entry& entry);
  void set_name(const Place& place, int index, Party party);
  int may_remove(const Place& place);
  int may_replace(const Place& from, const Place& to, bool exchanges);
  int move_across(const Place& from, const Place& to, Party party);
  void count_link(int index, int change);
  void move_path(const std::string& from, const std::string& to);
  void note_change(const std::string& path);

  Record& own_copy(Entry& entry, bool with_content);
  void note_inexact(FileId file);
  void keep_bytecode();

  struct statx_timestamp stamp();
  void notice_writes();

  Setup setup_;
  Common& common_;
  Store store_;
  State state_;
  std::set<std::string> open_pipes_ = common_.pipes();
  std::set<FileId> copied_early_ = common_.copied_early();
  std::set<std::string> watched_;
  std::set<std::string> abstract_sockets_;
  std::optional<Duration> inexact_since_;
  std::vector<int> being_written_;
  std::size_t most_being_written_ = 0;
  std::unordered_map<std::string, FileId> known_folders_;  // The machine's, by real path.
  std::map<std::string, Listing> listings_;
};

// The text of a link on the machine. Empty if there is none.
std::string link_text(const std::string& real);
// What `access` says for this user.
int may_access(const std::string& real, int how);
bool is_bytecode(std::string_view path);
struct stat in_older_form(const struct statx& status);

}  // namespace misfire::files
