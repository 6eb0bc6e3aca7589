// A guest's files as the kernel keeps them. It is built when it is first used.
#pragma once

#include <map>
#include <set>

#include "fakes/guest/kernel/open_file.hpp"
#include "fakes/guest/kernel/task.hpp"
#include "fakes/guest/rules/spec.hpp"
#include "harness/history/facts.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
class HostFiles;
class WorldView;
}  // namespace misfire

namespace misfire::guest {

struct HostFile;
struct Storage;
struct Node;
struct Snapshot;
using NodePtr = std::shared_ptr<Node>;

struct Node {
  FileStatus status{};
  std::string bytes{};               // A file's content, a link's target or a device's name.
  std::vector<std::string> paths{};  // One for each hard link, in the guest or in its storage.
  std::map<std::string, NodePtr, std::less<>> children{};
  bool from_image = false;  // The node stands in for a file whose true content is unknown.
  bool grows = false;       // The scenario adds to it over time, or did.
  const FileSpec* growing = nullptr;
  std::size_t pieces_added = 0;
  std::map<std::uint64_t, Lock> locks{};  // By the number of the open file.
  std::shared_ptr<HostFile> host{};
  mutable Holding held{};
  mutable std::uint64_t revision = 0;  // Goes up whenever `bytes` may have changed.

  bool is(FileType type) const { return status.type == type; }
  bool allows(const User& user, Access access) const;
};

struct Mount {
  std::shared_ptr<Storage> storage;
  NodePtr node;
  bool read_only = false;
};

// Where a path leads. All but its last name exist.
struct Place {
  NodePtr folder;  // The parent folder. Null if the path ends in no name, as "/" and ".." do.
  std::string name;
  NodePtr node;  // Null if the folder has nothing of that name.
  std::string path;
  const Mount* mount = nullptr;  // The mount that the place is in.
  bool read_only = false;
};

class Process;
using ModelledProgram = Task<int> (*)(Process&);

// What a guest starts with. The specs must outlive it.
struct Disk {
  const FileSpecs* files = nullptr;
  const FileSpecs* own_files = nullptr;  // Laid over the scenario's files.
  User owner{};                          // Who owns both sets of files.
  std::string host_name{};
  std::string image{};
  // By its bare name. Null for a program whose work is not modelled.
  ModelledProgram (*find_program)(std::string_view name) = nullptr;
  const std::vector<RealImage>* real_images = nullptr;  // Null for a modelled guest.
  bool is_foreign = false;
};

// What inotify would report. `renamed` is for the old name; the new one is `created`.
enum class FileEvent { created, written, removed, renamed, attributes };

class FileListener {
 public:
  virtual ~FileListener() = default;
  // Called in the middle of a change, so a listener must not use the files.
  virtual void hear(FileEvent event, const std::string& path) = 0;
};

class FileTree {
 public:
  FileTree(WorldView& world, GuestId guest, Disk disk);
  ModelledProgram find_program(std::string_view name) const { return disk_.find_program(name); }

  const Disk& disk() const { return disk_; }
  Time now() const;
  // Whether the tree has only what every image has, so that no file of a client's can be in it.
  bool is_pristine() const;

  // Call before any use. `base`, if given, replaces the default files and the scenario's.
  void start_from(std::shared_ptr<const Snapshot> base, std::vector<std::string> other_images);
  // Further names of the guest's image, and the names of the images that it was made from.
  const std::vector<std::string>& other_images() const { return other_images_; }
  // Whether any of its image's names fits.
  bool is_of_image(const std::string& glob) const;
  // Null for a modelled guest.
  const RealImage* real_image() const;
  // Copies the tree, leaving out what is mounted.
  Snapshot snapshot();

  const NodePtr& root();
  Result<Place> locate(std::string_view path, const Caller& caller, Follow follow);
  NodePtr add(const Place& place, FileType type, unsigned mode, const User& owner);
  void attach(const Place& place, const NodePtr& node);
  void detach(const Place& place);
  // Makes the folders that are missing, as no change. Null if a file is in the way.
  NodePtr assume_folder(std::string_view path, const User& owner);
  // Puts a program of the image in /usr/bin. False if this guest has removed it.
  bool assume_program(std::string_view name);
  void assume_missing(const std::string& path);
  void record_assumption(Assumption::Kind kind, const std::string& path);
  bool was_removed(std::string_view path) const;

  // Shows `source`, a path in the storage, at `path`. A missing source is made as a folder.
  // Returns what it now covers, or null if one is a file and the other a folder.
  NodePtr mount(std::string_view path, const std::shared_ptr<Storage>& storage,
                std::string_view source, bool read_only);
  // Also moves the folder's owner and mode, and records no change.
  void move_content(const NodePtr& from, const NodePtr& to);
  // As no change.
  void empty_mount(std::string_view path);
  void unmount_all();
  // Whether there is one at that path or below it.
  bool holds_a_mount(const std::string& path) const;
  // For all but /dev and what is mounted.
  void make_read_only() { read_only_ = true; }
  bool is_read_only() const { return read_only_; }
  const std::map<std::string, Mount>& mounts() const { return mounts_; }

  // Adds the pieces that are due to a file of the scenario.
  void catch_up(Node& node);
  // When that will next be so for any file.
  Deadline next_growth();
  FileStatus status_of(Node& node);
  File open(NodePtr node, OpenMode mode, const Caller& caller, bool created);
  // False, and the run is inconclusive, if a file may not be that large.
  bool has_room_for(std::size_t size);
  // Call it when a node's bytes or paths have changed. `record` does.
  void count_memory(const Node& node);
  Random& random();

  // Changes by one `writer` that follow each other become one fact.
  void record(const Node& node, FileChange::Kind kind, std::string_view bytes, const Caller& caller,
              std::uint64_t writer = 0);
  // Record that `node` and all below it have come to be at `path`, or have gone from there.
  void record_arrival(Node& node, const std::string& path, const Caller& caller);
  void record_removal(const Node& node, const std::string& path, const Caller& caller);
  // Changes are merged only while this is on. Returns what it was.
  bool set_merging(bool merging);
  void flush();
  // Whether a file that still grows was looked at since the last call.
  bool take_changing() { return std::exchange(saw_changing_, false); }
  // How many steps the work since the last call is worth.
  std::size_t take_steps() { return std::exchange(steps_, 0); }
  WaitList& watchers() { return watchers_; }
  void listen(std::weak_ptr<FileListener> listener) { listeners_.push_back(std::move(listener)); }
  void announce(FileEvent event, const std::string& path);
  void wake_own_watchers();
  // Here, and in each guest that shares a storage with this one.
  void wake_watchers();
  // How often its files, or those of such a guest, have changed.
  std::size_t changes() const { return changes_; }
  // Calls `action` once, when the watchers are next woken. It must only schedule its work.
  void on_next_activity(std::function<void()> action) { on_activity_ = std::move(action); }

 private:
  void add_real_image(const RealImage& image);
  void name_host(const RealImage& image);
  void add_image_files();
  void restore_base();
  void add_scenario_file(const std::string& path, const FileSpec& spec);
  NodePtr child(const NodePtr& folder, std::string_view name);
  void unlink(const Place& place);
  // Where this guest sees one of a node's `paths`, if it does.
  std::optional<std::string> shown_path(const std::string& stored) const;
  // Each brings a node up to date with this machine: one entry, or else a file or all entries.
  void look_at_host(const NodePtr& folder, std::string_view name);
  void look_at_host(const NodePtr& node);
  void load_from_host(Node& node);
  HostFiles& files_of(const HostFile& file);
  void record_at(const std::string& path, FileChange::Kind kind, std::string_view bytes,
                 const Caller& caller, std::uint64_t writer = 0);

  WorldView& world_;
  GuestId guest_;
  Disk disk_;
  std::shared_ptr<const Snapshot> base_;
  std::vector<std::string> other_images_;
  NodePtr root_;
  NodePtr programs_;
  std::vector<NodePtr> growing_;
  std::set<std::string, std::less<>> removed_;
  std::optional<Random> random_;
  std::map<std::string, Mount> mounts_;
  bool read_only_ = false;
  // Guests that share files must not share numbers.
  std::uint64_t last_open_file_ = static_cast<std::uint64_t>(guest_) << 32;
  std::uint64_t last_shared_inode_ = last_open_file_ + (std::uint64_t{1} << 32);
  std::uint64_t last_inode_ = 1;
  std::optional<FileChange> unrecorded_;
  std::uint64_t last_writer_ = 0;
  bool merging_ = false;
  bool changed_ = false;
  bool saw_changing_ = false;
  std::size_t steps_ = 0;
  std::size_t changes_ = 0;
  WaitList watchers_;
  std::vector<std::weak_ptr<FileListener>> listeners_;
  std::function<void()> on_activity_;
};

// "postgres" is for "postgres:16" too.
bool fits_image(const std::string& glob, const std::string& image);
std::string path_in(std::string_view folder, std::string_view name);
// Absolute, by spelling alone.
std::string normal_path(std::string_view folder, std::string_view path);

}  // namespace misfire::guest
