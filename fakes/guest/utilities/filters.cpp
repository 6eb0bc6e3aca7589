// wc, cut, tr, uniq and paste.
#include <algorithm>
#include <array>
#include <bitset>
#include <list>

#include "fakes/guest/utilities/input.hpp"
#include "fakes/guest/utilities/regex.hpp"

namespace misfire::guest::utilities {
namespace {

// In the order of wc's options: lines, words, characters, bytes, and the longest line.
using Counts = std::array<std::size_t, 5>;
constexpr std::array<std::string_view, 5> count_options{"l", "w", "m", "c", "L"};

Task<Counts> count_input(Input& input) {
  Counts counts{};
  bool in_word = false;
  std::size_t column = 0;
  std::string bytes;
  while (co_await input.chunk(bytes)) {
    counts[2] = counts[3] += bytes.size();
    for (const char c : bytes) {
      if (c > ' ' && c <= '~') {
        if (!in_word) ++counts[1];
        in_word = true;
        ++column;
      } else if (is_space(c)) {
        in_word = false;
        if (c == '\n') ++counts[0];
        if (c != '\v') column = c == ' ' ? column + 1 : c == '\t' ? column / 8 * 8 + 8 : 0;
      }
      if (column > counts[4]) counts[4] = column;
    }
  }
  co_return counts;
}

// Wide enough for the sum of the files' sizes, if those are known.
std::size_t count_width(Call& call, const Words& names) {
  if (names.size() == 1 && call.options.size() == 1) return 1;
  std::size_t least = 1;
  std::size_t total = 0;
  for (const auto& name : names) {
    const auto input = call.process.descriptor(0);
    const auto status = name == "-" && input ? call.process.status(input) : call.files.status(name);
    if (status && status->type != FileType::regular) least = 7;
    if (status && status->type == FileType::regular) total += status->size;
  }
  return std::max(least, std::to_string(total).size());
}

Task<> run_wc(Call& call) {
  call.parse("l|lines w|words m|chars c|bytes L|max-line-length");
  if (call.options.empty()) call.options = {{"l", ""}, {"w", ""}, {"c", ""}};
  const auto names = call.inputs();
  const auto width = count_width(call, names);
  const auto print = [&](const Counts& counts, const std::string& name) {
    std::string line;
    for (std::size_t at = 0; at < counts.size(); ++at) {
      if (call.has(count_options[at])) line += fmt::format(" {:{}}", counts[at], width);
    }
    call.print_line(line.substr(1) + (call.operands.empty() ? "" : ' ' + name));
  };
  Counts total{};
  for (const auto& name : names) {
    Input input(call, name);
    if (!input.is_open()) continue;
    const auto counts = co_await count_input(input);
    print(counts, name);
    for (std::size_t at = 0; at < 4; ++at) total[at] += counts[at];
    total[4] = std::max(total[4], counts[4]);
  }
  if (names.size() > 1) print(total, "total");
}

class Cut {
 public:
  explicit Cut(Call& call)
      : call_(call),
        fields_(call.has("f")),
        complement_(call.has("complement")),
        only_delimited_(call.has("s")) {
    const auto list = call.value(call.last_of({"f", "c"}));
    if (!list) call.misused("you must specify a list of bytes, characters, or fields");
    const auto delimiter = call.value("d").value_or("\t");
    if (delimiter.size() > 1) call.misused("the delimiter must be a single character");
    if (!fields_ && call.has("d")) {
      call.misused("an input delimiter may be specified only when operating on fields");
    }
    delimiter_ = delimiter[0];
    if (delimiter_ == '\n') call.not_modelled("newline as a delimiter");
    if (!fields_ && call.has("output-delimiter")) call.not_modelled("delimiter between bytes");
    joint_ = call.value("output-delimiter").value_or(std::string(1, delimiter_));
    const auto items = *list + ',';
    for (auto item : call.parts_of(items, ',')) {
      const auto first = take_number(item);
      const bool range = take_prefix(item, "-");
      const auto last = range ? take_number(item) : first;
      if (!item.empty()) call.misused(fmt::format("invalid field value {}", quote(item)));
      if (first == 0 || (!first && !last)) {
        call.misused(fields_ ? "fields are numbered from 1"
                             : "byte/character positions are numbered from 1");
      }
      if (last && first > last) call.misused("invalid decreasing range");
      ranges_.emplace_back(first.value_or(1), last.value_or(INT64_MAX));
    }
  }

  std::string apply(std::string line) const {
    call_.process.count_work(line.size() * (ranges_.size() / 8));
    std::string out;
    std::int64_t position = 0;
    if (!fields_) {
      for (const char c : line) {
        if (selects(++position)) out += c;
      }
      return out + '\n';
    }
    if (!is_among(delimiter_, line)) return only_delimited_ ? "" : line + '\n';
    line += delimiter_;
    bool first = true;
    for (std::string_view rest = line; !rest.empty();) {
      const auto field = rest.substr(0, rest.find(delimiter_));
      rest.remove_prefix(field.size() + 1);
      if (!selects(++position)) continue;
      if (!std::exchange(first, false)) call_.check_size(out.append(joint_).size());
      out += field;
    }
    return out + '\n';
  }

 private:
  bool selects(std::int64_t position) const {
    for (const auto& [first, last] : ranges_) {
      if (first <= position && position <= last) return !complement_;
    }
    return complement_;
  }

  Call& call_;
  bool fields_, complement_, only_delimited_;
  char delimiter_;
  std::string joint_;
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges_;
};

Task<> run_cut(Call& call) {
  call.parse(
      "f|fields= c|b|characters|bytes= d|delimiter= s|only-delimited complement output-delimiter=");
  const Cut cut(call);
  const auto names = call.inputs();
  std::string line;
  for (const auto& name : names) {
    Input input(call, name);
    while (co_await input.line(line)) call.print(cut.apply(line));
  }
}

std::string class_members(Call& call, std::string_view name) {
  const auto named = class_named(name);
  if (!named) call.fail("invalid character class {}", quote(name));
  std::string members;
  for (int c = 0; c < 128; ++c) {
    if ((*named)[c]) members += static_cast<char>(c);
  }
  return members;
}

std::string expand_set(Call& call, std::string_view set) {
  const auto take = [&]() -> unsigned char {
    const char c = set.front();
    set.remove_prefix(1);
    if (c != '\\' || set.empty()) return c;
    if (is_among(set.front(), "01234567abfnrtv")) return take_escape(set, Octal::bare)[0];
    return std::exchange(set, set.substr(1)).front();
  };
  std::string members;
  while (!set.empty()) {
    call.process.count_work(256 + set.size() / 16);
    if (set.starts_with("[:") && contains(set.substr(2), ":]")) {
      const auto end = set.find(":]", 2);
      members += class_members(call, set.substr(2, end - 2));
      set.remove_prefix(end + 2);
      continue;
    }
    const auto first = take();
    if (contains(set, "]") && ((first == '[' && set.starts_with('=')) ||
                               (members.ends_with('[') && set.starts_with('*')))) {
      call.not_modelled("[c*] or [=c=]");
    }
    const auto last = set.size() > 1 && take_prefix(set, "-") ? take() : first;
    if (last < first) {
      call.fail("range-endpoints of '{:c}-{:c}' are in reverse collating sequence order", first,
                last);
    }
    for (unsigned c = first; c <= last; ++c) members += static_cast<char>(c);
  }
  return members;
}

struct Translation {
  std::array<unsigned char, 256> to{};
  std::bitset<256> deleted{};
  std::bitset<256> squeezed{};
};

Translation parse_translation(Call& call) {
  call.parse("c|C|complement d|delete s|squeeze-repeats", OptionOrder::before_operands);
  call.need_operands();
  const auto& sets = call.operands;
  const bool deletes = call.has("d");
  if (sets.size() == 1 && deletes == call.has("s")) {
    call.misused(fmt::format("missing operand after {}\nTwo strings must be given when {}.",
                             quote(sets[0]),
                             deletes ? "both deleting and squeezing repeats" : "translating"));
  }
  if (sets.size() > (deletes && !call.has("s") ? 1U : 2U)) {
    call.misused("extra operand " + quote(sets.back()));
  }
  auto from = expand_set(call, sets[0]);
  Translation translation;
  std::string others;
  for (unsigned c = 0; c < 256; ++c) {
    translation.to[c] = c;
    if (!is_among(static_cast<char>(c), from)) others += static_cast<char>(c);
  }
  if (call.has("c")) from = others;
  const auto to = sets.size() > 1 ? expand_set(call, sets[1]) : from;
  if (to.empty() && !from.empty() && !deletes) {
    call.fail("when not truncating set1, string2 must be non-empty");
  }
  for (std::size_t at = 0; at < from.size(); ++at) {
    const auto c = static_cast<unsigned char>(from[at]);
    translation.deleted[c] = deletes;
    if (!deletes) translation.to[c] = to[std::min(at, to.size() - 1)];
  }
  for (const unsigned char c : to) translation.squeezed[c] = call.has("s");
  return translation;
}

Task<> run_tr(Call& call) {
  const auto translation = parse_translation(call);
  Input input(call, "-");
  std::string bytes;
  int previous = -1;
  while (co_await input.chunk(bytes, 8192)) {
    std::string out;
    for (const unsigned char c : bytes) {
      const auto to = translation.to[c];
      if (translation.deleted[c] || (to == previous && translation.squeezed[to])) continue;
      out += static_cast<char>(previous = to);
    }
    call.print(out);
  }
}

Task<> run_uniq(Call& call) {
  call.parse("c|count d|repeated u|unique i|ignore-case");
  if (call.operands.size() > 2) call.misused("extra operand " + quote(call.operands[2]));
  Input input(call, call.inputs()[0]);
  if (input.is_open() && call.operands.size() == 2) {
    const auto file = call.process.open(call.operands[1], OpenMode::replace);
    if (!call.check(file.error(), "{}", quote_if_needed(call.operands[1]))) co_return;
    call.process.set_descriptor(1, *file);
  }
  const bool fold = call.has("i");
  // With nothing to count, a line need not wait for the next.
  const bool eager = call.last_of({"c", "d", "u"}).empty();
  std::string first;
  std::string line;
  std::size_t count = 0;
  for (bool more = true; more; ++count) {
    more = co_await input.line(line);
    if (more && count > 0 && (fold ? lowercase(line) == lowercase(first) : line == first)) continue;
    if (eager && more) call.print_line(line);
    if (!eager && count > 0 && !call.has(count > 1 ? "u" : "d")) {
      call.print_line(call.has("c") ? fmt::format("{:7} {}", count, first) : first);
    }
    first = line;
    count = 0;
  }
}

Task<> run_paste(Call& call) {
  call.parse("s|serial d|delimiters=");
  const auto joints = unescape(call.value("d").value_or("\t"));
  const auto joint = [&](std::size_t index) {
    return joints.empty() || joints[index % joints.size()] == '\0'
               ? ""
               : joints.substr(index % joints.size(), 1);
  };
  std::list<Input> inputs;
  std::vector<Input*> columns;
  Input* standard = nullptr;  // Each "-" takes the next line of the one input.
  for (const auto& name : call.inputs()) {
    columns.push_back(name == "-" && standard != nullptr ? standard
                                                         : &inputs.emplace_back(call, name));
    if (name == "-") standard = columns.back();
    if (!columns.back()->is_open()) co_return;
  }
  std::string line;
  if (call.has("s")) {
    for (auto* input : columns) {
      std::size_t count = 0;
      while (co_await input->line(line)) call.print(count++ == 0 ? line : joint(count - 2) + line);
      call.print("\n");
    }
    co_return;
  }
  for (bool any = true; any;) {
    any = false;
    std::string row;
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const bool more = co_await columns[at]->line(line);
      if (at > 0) row += joint(at - 1);
      if (more) row += line;
      call.check_size(row.size());
      call.process.count_work(8);
      any = any || more;
    }
    if (any) call.print_line(row);
  }
}

}  // namespace

Models filters_models() {
  return {
      {"wc", run_wc}, {"cut", run_cut}, {"tr", run_tr}, {"uniq", run_uniq}, {"paste", run_paste}};
}

}  // namespace misfire::guest::utilities
