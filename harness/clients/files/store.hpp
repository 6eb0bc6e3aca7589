// The folder that holds a run's private files. They have numbers for names: the view knows where
// each belongs, so that moving a folder of any size moves nothing here.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>
#include <vector>

namespace misfire::files {

// Each function that makes a file returns its path, and throws CannotKeepPrivate if it cannot.
class Store {
 public:
  explicit Store(std::string folder);

  bool holds(std::string_view path) const;
  std::string new_name();
  // `content` is a regular file's, or where a link points.
  std::string make(mode_t mode, std::string_view content = {});
  // Copies a file with its mode, extended attributes and, where allowed, owner. A folder's copy
  // is empty.
  std::string copy(const std::string& from, bool with_content);

  // What has been made so far now belongs to a snapshot.
  void keep() { fresh_.clear(); }
  // Removes all that does not.
  void clear();

 private:
  std::string folder_;
  std::size_t count_ = 0;
  std::vector<std::string> fresh_;
};

// Sets a file's real times to zero, so that the next write or read shows however soon it comes.
void clear_times(const std::string& path);

}  // namespace misfire::files
