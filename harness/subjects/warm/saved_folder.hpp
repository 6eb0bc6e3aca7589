// The content of a run's own folder at a snapshot, to put back for each copy.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

namespace misfire {

class SavedFolder {
 public:
  // Throws Uncopyable.
  explicit SavedFolder(std::string top);

  // Leaves only the fakes' sockets as they are.
  void put_back() const;

 private:
  struct Entry {
    std::string path;
    struct stat status {};
    std::string content;  // For a link, where it points.
  };

  std::string top_;
  std::vector<Entry> entries_;  // A folder comes before what is in it.
  std::vector<std::string> sockets_;
};

}  // namespace misfire
