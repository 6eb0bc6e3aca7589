#pragma once

#include <string>

namespace misfire {

// A temporary folder that only this user can enter, removed with this object. Its path has no
// links in it, and is short enough for Unix sockets wherever that is possible.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// As far as it can be removed, read-only folders included.
void remove_tree(const std::string& path);

}  // namespace misfire
