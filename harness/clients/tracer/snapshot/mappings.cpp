#include "harness/clients/tracer/snapshot/mappings.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "harness/base/strings.hpp"

namespace misfire::tracer {
namespace {

const Mapping* mapping_at(Word address, const std::vector<Mapping>& mappings) {
  const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
  return found != mappings.end() && found->start <= address ? &*found : nullptr;
}

// Empty if no file has code there.
std::string_view file_with_code_at(Word address, const std::vector<Mapping>& mappings) {
  const auto* mapping = mapping_at(address, mappings);
  if (mapping == nullptr || !contains(mapping->permissions, "x") || !mapping->name.starts_with('/'))
    return "";
  return std::string_view(mapping->name).substr(mapping->name.rfind('/') + 1);
}

bool waits_for_others(std::string_view library) {
  constexpr std::array names{"libc.", "libc-", "libpthread", "ld-", "libstdc++", "libc++"};
  return std::ranges::any_of(names, [&](const char* name) { return library.starts_with(name); });
}

// A stack also holds pointers to functions. A call is E8 and four bytes, or FF /2 and an operand.
bool follows_a_call(Word address, const Tracee& process) {
  const auto code = process.read<std::array<unsigned char, 7>>(address - 7);
  const auto back = [&](std::size_t count) { return code.at(code.size() - count); };
  return back(5) == 0xe8 || std::ranges::any_of(std::array{2U, 3U, 4U, 6U, 7U}, [&](auto size) {
           return back(size) == 0xff && (back(size - 1) & 0x38) == 0x10;
         });
}

}  // namespace

std::vector<Mapping> mappings_of(const Tracee& process) {
  std::vector<Mapping> mappings;
  const auto text = read_proc(process.proc("smaps"));
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("VmFlags:")) mappings.back().left_out_of_forks = contains(line, " dc");
    if (line.empty() || std::isupper(line.front()) != 0) continue;
    auto& mapping = mappings.emplace_back();
    std::istringstream fields{std::string(line)};
    char dash = 0;
    std::string unused;
    fields >> std::hex >> mapping.start >> dash >> mapping.end >> mapping.permissions >>
        mapping.offset >> unused >> unused >> std::ws;
    std::getline(fields, mapping.name);
  }
  return mappings;
}

std::string library_of(const user_regs_struct& thread, const Tracee& process,
                       const std::vector<Mapping>& mappings) {
  constexpr Word deepest = 16384;
  const auto innermost = file_with_code_at(thread.rip, mappings);
  const auto* stack = mapping_at(thread.rsp, mappings);
  if (stack != nullptr && (innermost.empty() || waits_for_others(innermost))) {
    try {
      std::vector<Word> words(std::min(deepest, stack->end - thread.rsp) / sizeof(Word));
      process.read_into(thread.rsp, words.data(), words.size() * sizeof(Word));
      for (const auto word : words) {
        const auto file = file_with_code_at(word, mappings);
        if (!file.empty() && !waits_for_others(file) && follows_a_call(word, process))
          return printable(file);
      }
    } catch (const BadAddress&) {
      // The innermost will do.
    }
  }
  return innermost.empty() ? "generated code" : printable(innermost);
}

}  // namespace misfire::tracer
