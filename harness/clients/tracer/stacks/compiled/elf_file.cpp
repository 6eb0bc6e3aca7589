#include "harness/clients/tracer/stacks/compiled/elf_file.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

namespace misfire::tracer {

ElfFile::ElfFile(const std::string& path) {
  [[maybe_unused]] static const auto version = elf_version(EV_CURRENT);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  elf_.reset(elf_begin(file, ELF_C_READ_MMAP, nullptr));
  elf_cntl(get(), ELF_C_FDDONE);
  close(file);
}

Word ElfFile::entry_point() const {
  GElf_Ehdr header{};
  gelf_getehdr(get(), &header);
  return header.e_entry;
}

ElfFile::Section ElfFile::section(std::string_view name) const {
  std::size_t names = 0;
  if (elf_getshdrstrndx(get(), &names) != 0) return {};
  for (auto* next = elf_nextscn(get(), nullptr); next != nullptr; next = elf_nextscn(get(), next)) {
    GElf_Shdr header{};
    gelf_getshdr(next, &header);
    const char* its_name = elf_strptr(get(), names, header.sh_name);
    if (its_name == nullptr || its_name != name) continue;
    const auto* data = elf_rawdata(next, nullptr);
    if (data != nullptr && data->d_buf != nullptr)
      return {header.sh_addr, {static_cast<const char*>(data->d_buf), data->d_size}};
  }
  return {};
}

}  // namespace misfire::tracer
