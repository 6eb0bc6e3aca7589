// A program or a shared library, mapped for reading.
#pragma once

#include <libelf.h>

#include <memory>
#include <string>
#include <string_view>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

class ElfFile {
 public:
  struct Section {
    Word address = 0;
    std::string_view bytes{};
  };

  // A file that cannot be read as ELF has no sections.
  explicit ElfFile(const std::string& path);

  Elf* get() const { return elf_.get(); }
  Word entry_point() const;
  // Empty if there is none.
  Section section(std::string_view name) const;

 private:
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

}  // namespace misfire::tracer
