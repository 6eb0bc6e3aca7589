#include "harness/clients/tracer/stacks/compiled/go_table.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <set>
#include <utility>

#include "harness/base/strings.hpp"

namespace misfire::tracer {
namespace {

constexpr std::uint32_t magic_of_1_18 = 0xfffffff0;
constexpr std::uint32_t magic_of_1_20 = 0xfffffff1;
constexpr std::uint32_t absent = 0xffffffff;

// The start of runtime._func.
struct GoFunction {
  std::uint32_t entry, name, arguments, defer_return, stack_sizes, files, lines, list_count, unit;
};

std::string module_named_in(const std::filesystem::path& go_mod) {
  std::ifstream text(go_mod);
  for (std::string word; text >> word; std::getline(text, word)) {
    if (word == "module" && text >> std::quoted(word)) return word;
  }
  return "";
}

ElfFile::Section table_in(const ElfFile& file) {
  for (const auto* name : {".gopclntab", ".data.rel.ro.gopclntab"}) {
    if (const auto own = file.section(name); !own.bytes.empty()) return own;
  }
  // A C linker merges the second into its neighbours. This is the header after its first byte.
  constexpr std::string_view header("\xff\xff\xff\0\0\1\x08", 7);
  const auto [address, bytes] = file.section(".data.rel.ro");
  if (bytes.empty()) return {};
  const auto* found = memmem(bytes.data(), bytes.size(), header.data(), header.size());
  if (found == nullptr || found == bytes.data()) return {};
  const std::size_t start = static_cast<const char*>(found) - bytes.data() - 1;
  return {address + start, bytes.substr(start)};
}

// How far a position-independent program is from the addresses in its file.
Word shift_of(const Tracee& program, Word entry_point) {
  std::ifstream vector(program.proc("auxv"), std::ios::binary);
  for (Elf64_auxv_t pair{}; vector.read(reinterpret_cast<char*>(&pair), sizeof pair);) {
    if (pair.a_type == AT_ENTRY) return pair.a_un.a_val - entry_point;
  }
  throw BadAddress{};
}

}  // namespace

template <class T>
T GoTable::read(Word offset) const {
  if (offset > table_.bytes.size() || table_.bytes.size() - offset < sizeof(T)) throw BadAddress{};
  T value;
  std::memcpy(&value, table_.bytes.data() + offset, sizeof value);
  return value;
}

std::string_view GoTable::text_at(Word offset) const {
  if (offset >= table_.bytes.size()) throw BadAddress{};
  return table_.bytes.substr(offset, table_.bytes.find('\0', offset) - offset);
}

GoTable::GoTable(const ElfFile& file, const std::vector<std::filesystem::path>& folders)
    : table_(table_in(file)),
      module_data_(file.section(".go.module")),
      entry_point_(file.entry_point()),
      is_before_1_20_(read<std::uint32_t>(0) == magic_of_1_18),
      is_before_1_26_(module_data_.bytes.empty()),
      count_(read<Word>(8)),
      names_(read<Word>(32)),
      units_(read<Word>(40)),
      files_(read<Word>(48)),
      lists_(read<Word>(56)),
      functions_(read<Word>(64)) {
  if (!is_before_1_20_ && read<std::uint32_t>(0) != magic_of_1_20) throw BadAddress{};
  if (is_before_1_26_) module_data_ = file.section(".noptrdata");
  for (auto folder : folders) {
    for (; folder.has_relative_path(); folder = folder.parent_path()) {
      if (const auto name = module_named_in(folder / "go.mod"); !name.empty())
        folders_by_module_.emplace(name + '/', folder.string() + '/');
    }
  }
}

std::string GoTable::path_of(std::string_view file) const {
  for (const auto& [name, folder] : folders_by_module_) {
    if (file.starts_with(name)) return concat({folder, file.substr(name.size())});
  }
  return std::string(file);
}

bool GoTable::has_users_code(OwnCode& own_code) const {
  // Somebody else's program names thousands of files, in far fewer folders that are not here.
  std::set<std::string> missing;
  for (Word next = files_; next < lists_; next += text_at(next).size() + 1) {
    const auto path = path_of(text_at(next));
    auto folder = path.substr(0, path.rfind('/'));
    if (!path.starts_with('/') || missing.contains(folder)) continue;
    if (own_code.has(path)) return true;
    std::error_code unreadable;
    if (!std::filesystem::exists(folder, unreadable)) missing.insert(std::move(folder));
  }
  return false;
}

// From runtime.moduledata, which begins with pointers to the table and to its names.
GoTable::Layout GoTable::layout_in(const Tracee& program) const {
  constexpr std::ptrdiff_t code_field = 22;
  constexpr std::ptrdiff_t fields = 48;
  const std::ptrdiff_t data_field = is_before_1_20_ ? 38 : 40;
  const auto shift = shift_of(program, entry_point_);
  const auto table = table_.address + shift;
  std::vector<Word> words(module_data_.bytes.size() / sizeof(Word));
  program.read_into(module_data_.address + shift, words.data(), words.size() * sizeof(Word));
  const std::array pointers{table, table + names_};
  const auto module = std::search(words.begin(), words.end(), pointers.begin(), pointers.end());
  if (words.end() - module < fields) throw BadAddress{};
  if (is_before_1_26_) return {module[code_field], module[data_field]};
  // Since Go 1.26 the functions' data is in the table's section, so new fields cannot hide it.
  const auto within = std::find_if(module + data_field, module + fields, [&](Word address) {
    return address - table < table_.bytes.size();
  });
  if (within == module + fields) throw BadAddress{};
  return {module[code_field], *within};
}

Word GoTable::entry_of(Word index) const {
  return read<std::uint32_t>(functions_ + 8 * index);
}

Word GoTable::record_of(Word index) const {
  return functions_ + read<std::uint32_t>(functions_ + 8 * index + 4);
}

std::vector<std::pair<std::string_view, Word>> GoTable::functions() const {
  std::vector<std::pair<std::string_view, Word>> all;
  for (Word i = 0; i < count_; ++i)
    all.emplace_back(text_at(names_ + read<GoFunction>(record_of(i)).name), entry_of(i));
  return all;
}

// A list holds pairs of varints: a change of the value, and for how many bytes of code it lasts.
int GoTable::value_at(std::uint32_t list, Word offset) const {
  Word next = lists_ + list;
  const auto varint = [&] {
    std::uint32_t number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
      const std::uint32_t byte = read<std::uint8_t>(next++);
      number |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    return number;
  };
  std::uint32_t value = absent;
  for (Word end = 0; list != 0 && end <= offset; end += varint()) {
    const auto zigzag = varint();
    if (zigzag == 0 && end != 0) return -1;
    value += (zigzag >> 1) ^ -(zigzag & 1);
  }
  return static_cast<int>(value);
}

CodeFrames GoTable::frames_at(Word address, const Layout& layout, const Tracee& program) const {
  const auto target = address - layout.code;
  if (target >= entry_of(count_)) return {};
  Word index = 0;
  for (Word after = count_; after - index > 1;) {
    const auto middle = (index + after) / 2;
    (entry_of(middle) <= target ? index : after) = middle;
  }
  const auto function = read<GoFunction>(record_of(index));
  // The record ends in the count of its data. Then come the offsets of its lists and of its data.
  const auto lists = record_of(index) + (is_before_1_20_ ? 40 : 44);
  const auto data = [&](Word which) {
    return which < read<std::uint8_t>(lists - 1)
               ? read<std::uint32_t>(lists + 4 * (function.list_count + which))
               : absent;
  };
  constexpr Word list_of_inlined_calls = 2;
  constexpr Word tree_of_inlined_calls = 3;
  constexpr Word wrapped_function = 7;
  const auto calls = function.list_count > list_of_inlined_calls
                         ? read<std::uint32_t>(lists + 4 * list_of_inlined_calls)
                         : 0;
  CodeFrames frames;
  auto offset = target - function.entry;
  const auto add = [&](std::uint32_t name) {
    const int in_unit = value_at(function.files, offset);
    if (in_unit < 0) return;
    const auto file = read<std::uint32_t>(units_ + 4 * (Word{function.unit} + in_unit));
    frames.push_back({{path_of(text_at(files_ + file)), value_at(function.lines, offset),
                       std::string(text_at(names_ + name))},
                      layout.code + function.entry});
  };
  for (int call = value_at(calls, offset); call >= 0;) {
    // runtime.inlinedCall has the callee's name, and then an instruction at the caller's line.
    const Word place = is_before_1_20_ ? 20ULL * call + 12 : 16ULL * call + 4;
    const auto [name, at_caller] = program.read<std::array<std::uint32_t, 2>>(
        layout.function_data + data(tree_of_inlined_calls) + place);
    add(name);
    offset = at_caller;
    const int callee = std::exchange(call, value_at(calls, offset));
    if (call >= callee || function.entry + offset >= entry_of(index + 1)) throw BadAddress{};
  }
  // The compiler wraps the call in a `go` or `defer` statement in a function of its own.
  if (data(wrapped_function) == absent) add(function.name);
  return frames;
}

}  // namespace misfire::tracer
