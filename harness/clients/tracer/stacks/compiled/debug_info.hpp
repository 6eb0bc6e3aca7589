// Turns an address into lines of source, by a file's DWARF. Several threads may use one.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "harness/clients/process/own_code.hpp"
#include "harness/clients/tracer/stacks/compiled/code_frame.hpp"
#include "harness/clients/tracer/stacks/compiled/elf_file.hpp"

namespace misfire::tracer {

class DebugInfo {
 public:
  // Only the units that were compiled from the user's files are ever read.
  DebugInfo(const ElfFile& file, OwnCode& own_code);

  bool has_users_code() const { return !units_.empty(); }
  // One frame for the function, and one for each call that is inlined there. Addresses are the
  // file's own.
  const CodeFrames& frames_at(Word address);

 private:
  // By the end of each range of addresses.
  using ByAddress = std::map<Word, Dwarf_Die>;

  void index(Dwarf_Die scope);
  std::string name_of(Dwarf_Die scope) const;
  CodeFrames look_up(Word address);

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  std::mutex mutex_;
  ByAddress units_;
  ByAddress functions_;
  std::unordered_map<Dwarf_Off, Dwarf_Die> parents_;  // Of the scopes that are part of a name.
  std::unordered_map<Word, CodeFrames> known_;
};

}  // namespace misfire::tracer
