#include "harness/clients/tracer/stacks/compiled/debug_info.hpp"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

namespace misfire::tracer {
namespace {

std::string text_or_empty(const char* text) {
  return text == nullptr ? "" : text;
}

Dwarf_Word number_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

std::string path_in(Dwarf_Die unit, const std::string& file) {
  Dwarf_Attribute attribute;
  const auto folder =
      text_or_empty(dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute)));
  return std::filesystem::path(folder) / file;
}

std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

std::vector<std::pair<Word, Word>> ranges_of(Dwarf_Die die) {
  std::vector<std::pair<Word, Word>> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // Linkers move the code that they leave out to 0 or 1.
    if (start > 1 && start < end) ranges.emplace_back(start, end);
  }
  return ranges;
}

void add_by_address(std::map<Word, Dwarf_Die>& all, Dwarf_Die die) {
  for (const auto& [start, end] : ranges_of(die)) all.emplace(end, die);
}

std::optional<Dwarf_Die> find_by_address(std::map<Word, Dwarf_Die>& all, Word address) {
  const auto next = all.upper_bound(address);
  if (next == all.end() || dwarf_haspc(&next->second, address) != 1) return std::nullopt;
  return next->second;
}

// Outermost first.
void add_inlined_calls(Dwarf_Die scope, Word address, std::vector<Dwarf_Die>& calls) {
  const auto before = calls.size();
  for (auto child : children_of(scope)) {
    const int tag = dwarf_tag(&child);
    const bool is_call = tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) == 1;
    if (is_call) calls.push_back(child);
    if (is_call || tag == DW_TAG_lexical_block) add_inlined_calls(child, address, calls);
    if (calls.size() > before) return;
  }
}

Dwarf_Die declaration_of(Dwarf_Die die) {
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_abstract_origin, DW_AT_specification}) {
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (dwarf_formref_die(dwarf_attr(&die, link, &attribute), &target) != nullptr) die = target;
  }
  return die;
}

// Without what an edit elsewhere could change: a template's arguments, and rustc's numbers.
std::string stable_name(std::string name) {
  if (name.starts_with("operator()")) return "operator()";
  if (name.starts_with("operator")) return name;
  if (name.starts_with("{impl#") || name.starts_with('<')) return "";
  name.resize(std::min(name.size(), name.find_first_of("<#")));
  return name.starts_with('{') ? name + '}' : name;
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, OwnCode& own_code)
    : dwarf_(dwarf_begin_elf(file.get(), DWARF_C_READ, nullptr), dwarf_end) {
  Dwarf_Die unit;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(dwarf_.get(), next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    // rustc names a unit "src/main.rs/@/PART".
    const auto name = text_or_empty(dwarf_diename(&unit));
    const auto path = path_in(unit, name.substr(0, name.find("/@/")));
    if (path.starts_with('/') && own_code.has(path)) add_by_address(units_, unit);
  }
}

// libdw's own search for scopes does not look into namespaces and local classes.
void DebugInfo::index(Dwarf_Die scope) {
  constexpr std::array named{DW_TAG_subprogram,     DW_TAG_namespace,  DW_TAG_class_type,
                             DW_TAG_structure_type, DW_TAG_union_type, DW_TAG_enumeration_type,
                             DW_TAG_lexical_block};
  for (auto child : children_of(scope)) {
    const int tag = dwarf_tag(&child);
    if (std::ranges::count(named, tag) == 0) continue;
    parents_.emplace(dwarf_dieoffset(&child), scope);
    if (tag == DW_TAG_subprogram) add_by_address(functions_, child);
    index(child);
  }
}

std::string DebugInfo::name_of(Dwarf_Die scope) const {
  constexpr int deepest = 32;
  std::string name;
  for (int depth = 0; depth < deepest && dwarf_tag(&scope) != DW_TAG_compile_unit; ++depth) {
    scope = declaration_of(scope);
    const auto part = stable_name(text_or_empty(dwarf_diename(&scope)));
    if (!part.empty()) name.insert(0, name.empty() ? part : part + "::");
    const auto parent = parents_.find(dwarf_dieoffset(&scope));
    if (parent == parents_.end()) break;
    scope = parent->second;
  }
  return name;
}

CodeFrames DebugInfo::look_up(Word address) {
  auto unit = find_by_address(units_, address);
  if (!unit) return {};
  if (parents_.emplace(dwarf_dieoffset(&*unit), *unit).second) index(*unit);
  const auto function = find_by_address(functions_, address);
  auto* row = dwarf_getsrc_die(&*unit, address);
  Dwarf_Files* files = nullptr;
  if (!function || row == nullptr || dwarf_getsrcfiles(&*unit, &files, nullptr) != 0) return {};
  std::vector<Dwarf_Die> calls{*function};
  add_inlined_calls(*function, address, calls);
  const auto entry = ranges_of(*function).front().first;
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  dwarf_lineno(row, &line);
  CodeFrames frames;
  for (; !calls.empty(); calls.pop_back()) {
    const auto call = calls.back();
    frames.push_back({{path_in(*unit, text_or_empty(file)), line, name_of(call)}, entry});
    file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr);
    line = static_cast<int>(number_of(call, DW_AT_call_line));
  }
  return frames;
}

const CodeFrames& DebugInfo::frames_at(Word address) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = known_.try_emplace(address);
  if (is_new) entry->second = look_up(address);
  return entry->second;
}

}  // namespace misfire::tracer
