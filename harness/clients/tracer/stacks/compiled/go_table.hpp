// The table of functions and lines that Go's runtime reads for its own tracebacks, and that even a
// stripped program has: pclntab, as laid out since Go 1.18. It never changes once it is made.
#pragma once

#include <map>
#include <optional>

#include "harness/clients/process/own_code.hpp"
#include "harness/clients/tracer/stacks/compiled/code_frame.hpp"
#include "harness/clients/tracer/stacks/compiled/elf_file.hpp"

namespace misfire::tracer {

// Each function throws BadAddress if the table is not as expected.
class GoTable {
 public:
  // Where a running program has what the table refers to.
  struct Layout {
    Word code = 0;
    Word function_data = 0;
  };

  // A build with -trimpath names files by their module. Its go.mod is looked for in `folders`, and
  // above them.
  GoTable(const ElfFile& file, const std::vector<std::filesystem::path>& folders);

  bool has_users_code(OwnCode& own_code) const;
  // For a program whose runtime has begun.
  Layout layout_in(const Tracee& program) const;
  // Each function's full name, with its entry's distance from the start of the code.
  std::vector<std::pair<std::string_view, Word>> functions() const;
  // One frame for the function, and one for each call that is inlined there, with full names.
  CodeFrames frames_at(Word address, const Layout& layout, const Tracee& program) const;

 private:
  template <class T>
  T read(Word offset) const;
  std::string_view text_at(Word offset) const;
  Word entry_of(Word index) const;
  Word record_of(Word index) const;
  // What the list of changes at `list` gives for the instruction at `offset` in its function.
  int value_at(std::uint32_t list, Word offset) const;
  std::string path_of(std::string_view file) const;

  ElfFile::Section table_;
  ElfFile::Section module_data_;
  Word entry_point_;
  bool is_before_1_20_;
  bool is_before_1_26_;
  // The header's fields.
  Word count_, names_, units_, files_, lists_, functions_;
  std::map<std::string, std::string, std::greater<>> folders_by_module_;  // A nested one first.
};

}  // namespace misfire::tracer
