// What an SFTP client has open, and the writes to it that the guest has yet to see.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "fakes/guest/kernel/file_system.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::vm::ssh {

// One operation, from its open to its close. Every reply about it travels on `transfer`.
struct Handle {
  ExchangePtr transfer;
  std::string path;
  guest::File file{};  // Null for a folder.
  bool reads = false;
  bool writes = false;
  std::deque<std::string> names{};  // A folder's entries that are still to be sent, encoded.
};

// The history keeps a whole file for each write into its middle, and scp overwrites in place. So a
// run of writes is joined, until time passes or a client asks for anything else.
class UnsavedWrites {
 public:
  guest::Errno write(WorldView& world, const guest::File& file, std::uint64_t offset,
                     std::string_view bytes);
  void save();

 private:
  guest::File file_;
  std::uint64_t offset_ = 0;
  std::string bytes_;
};

}  // namespace misfire::vm::ssh
