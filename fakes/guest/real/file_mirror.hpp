// Keeps a guest's tree of files and its jail's the same. The tree is what fakes read and write, and
// what outlasts the jail.
#pragma once

#include "fakes/guest/kernel/file_tree.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::guest {

// What a jail must show and protect to stand for that tree.
JailSpec jail_spec_for(FileTree& tree);

class FileMirror {
 public:
  // Equal for a file with equal content, mode and owner. Zero for none.
  using Fingerprint = std::size_t;
  struct Difference {
    std::string path;
    Fingerprint before = 0;
    Fingerprint after = 0;
  };

  FileMirror(WorldView& world, FileTree& tree, Jail& jail, JailSpec spec)
      : world_(world), tree_(tree), jail_(jail), shares_(std::move(spec.shares)) {}

  // Gives the jail what has changed in the tree.
  void push();
  // Takes what the jail now has at that path, as a change by `author`. `goes_on` if the file was
  // opened earlier. Returns how it, and what was taken with it, differs since `begin_pulls`.
  std::vector<Difference> pull(const std::string& path, JailWatcher::Change how, bool goes_on,
                               const Caller& author);
  void begin_pulls() { pulled_.clear(); }

 private:
  // What the jail has at a path, where that is not what a share shows.
  struct Copy {
    FileStatus status{};
    std::uint64_t revision = 0;
    std::size_t content = 0;  // A hash.
    std::uint64_t walk = 0;   // The last that found it in the tree.
  };

  void push_clients_changes();
  // `shared` is the machine's path that shows there, if any does.
  void push_below(const NodePtr& node, const std::string& path, const std::string& shared);
  void push_one(Node& node, const std::string& path);
  Fingerprint fingerprint_of(const NodePtr& node);
  // Returns whether it is a further name of a file that the tree has.
  bool take_link(const std::string& path, const JailFile& file, const Caller& author);
  void take(const std::string& path, const JailFile& file, const NodePtr& old,
            JailWatcher::Change how, bool goes_on, const Caller& author);

  WorldView& world_;
  FileTree& tree_;
  Jail& jail_;
  std::map<std::string, JailShare> shares_;
  std::map<std::string, Copy> copies_;
  std::map<std::string, Difference> pulled_;
  // For files with several names: the first in this walk, and one that was pulled.
  std::map<const Node*, std::string> first_names_;
  std::map<std::pair<dev_t, ino_t>, std::string> pulled_names_;
  std::uint64_t walk_ = 0;
};

}  // namespace misfire::guest
