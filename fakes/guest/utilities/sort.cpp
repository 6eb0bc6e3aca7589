// sort.
#include <algorithm>

#include "fakes/guest/utilities/input.hpp"

namespace misfire::guest::utilities {
namespace {

constexpr std::string_view ordering_letters = "bfhnrV";

struct SortKey {
  std::size_t first_field = 1;
  std::size_t first_character = 1;
  std::size_t last_field = 0;      // Zero for the end of the line.
  std::size_t last_character = 0;  // Zero for the end of the field.
  std::string letters{};
};

int sign_of(int difference) {
  return difference < 0 ? -1 : difference > 0 ? 1 : 0;
}

// Compares and removes the digits at the front of each, however many there are.
int compare_digits(std::string_view& a, std::string_view& b) {
  take_while(a, "0");
  take_while(b, "0");
  const auto left = take_while(a, decimal_digits);
  const auto right = take_while(b, decimal_digits);
  if (left.size() != right.size()) return left.size() < right.size() ? -1 : 1;
  return sign_of(left.compare(right));
}

struct SortNumber {
  explicit SortNumber(std::string_view text) {
    take_while(text, " \t");
    sign = take_prefix(text, "-") ? -1 : 1;
    take_while(text, "0");
    whole = take_while(text, decimal_digits);
    if (take_prefix(text, ".")) fraction = take_while(text, decimal_digits);
    fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
    if (whole.empty() && fraction.empty()) sign = 0;
    if (!text.empty()) unit = std::string_view("KMGTPE").find(text[0] == 'k' ? 'K' : text[0]) + 1;
  }

  int sign;
  std::string_view whole;
  std::string_view fraction;
  std::size_t unit = 0;
};

int compare_numbers(SortNumber a, SortNumber b, bool with_units) {
  if (a.sign != b.sign) return a.sign < b.sign ? -1 : 1;
  if (with_units && a.unit != b.unit) return a.unit < b.unit ? -a.sign : a.sign;
  const int order = compare_digits(a.whole, b.whole);
  return a.sign * (order != 0 ? order : sign_of(a.fraction.compare(b.fraction)));
}

// Debian's order of versions.
int compare_version_parts(std::string_view a, std::string_view b) {
  const auto rank = [](std::string_view text) {
    if (text.empty() || is_digit(text[0])) return 0;
    return text[0] == '~' ? -1
                          : static_cast<unsigned char>(text[0]) + (is_letter(text[0]) ? 0 : 256);
  };
  while (!a.empty() || !b.empty()) {
    if (rank(a) != rank(b)) return rank(a) - rank(b);
    if (rank(a) != 0) {
      a.remove_prefix(1);
      b.remove_prefix(1);
    } else if (const int order = compare_digits(a, b)) {
      return order;
    }
  }
  return 0;
}

// Extensions such as .tar.gz only break ties.
int compare_versions(std::string_view a, std::string_view b) {
  const auto stem = [](std::string_view name) {
    for (auto dot = name.rfind('.'); dot != std::string_view::npos && dot > 0;
         dot = name.rfind('.')) {
      const auto suffix = name.substr(dot + 1);
      const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '~'; };
      if (suffix.empty() || is_digit(suffix[0]) || !std::ranges::all_of(suffix, fits)) break;
      name = name.substr(0, dot);
    }
    return name;
  };
  const int order = compare_version_parts(stem(a), stem(b));
  return order != 0 ? order : compare_version_parts(a, b);
}

class LineOrder {
 public:
  explicit LineOrder(Call& call)
      : process_(call.process), reverse_(call.has("r")), stable_(call.has("s") || call.has("u")) {
    if (const auto given = call.value("t")) {
      if (given->size() != 1) call.fail("multi-character tab {}", quote(*given));
      separator_ = given->front();
    }
    for (const auto& text : call.values("k")) keys_.push_back(parse_key(call, text));
    std::string letters;
    for (const char letter : ordering_letters) {
      if (call.has({&letter, 1})) letters += letter;
    }
    // A plain sort needs no key: the last resort compares whole lines.
    if (keys_.empty() && !letters.empty() && letters != "r") keys_.emplace_back();
    if (keys_.empty()) stable_ = false;
    for (auto& key : keys_) {
      if (key.letters.empty()) key.letters = letters;
    }
  }

  int compare(std::string_view a, std::string_view b) const {
    for (const auto& key : keys_) {
      process_.count_work(1 + (a.size() + b.size()) / 16);
      const auto has = [&](char letter) { return is_among(letter, key.letters); };
      const auto left = extract(key, a);
      const auto right = extract(key, b);
      const int order = has('n') || has('h')
                            ? compare_numbers(SortNumber(left), SortNumber(right), has('h'))
                        : has('V') ? compare_versions(left, right)
                        : has('f') ? uppercase(left).compare(uppercase(right))
                                   : left.compare(right);
      if (order != 0) return has('r') ? -sign_of(order) : order;
    }
    return stable_ ? 0 : reverse_ ? b.compare(a) : a.compare(b);
  }

 private:
  static SortKey parse_key(Call& call, std::string_view text) {
    const std::string whole(text);
    SortKey key;
    key.first_field = take_number(text, 10, 9).value_or(0);
    if (take_prefix(text, ".")) key.first_character = take_number(text, 10, 9).value_or(0);
    key.letters = take_while(text, ordering_letters);
    if (take_prefix(text, ",")) {
      key.last_field = take_number(text, 10, 9).value_or(0);
      if (take_prefix(text, ".")) key.last_character = take_number(text, 10, 9).value_or(0);
      key.letters += take_while(text, ordering_letters.substr(1));
    }
    if (!text.empty() || key.first_field == 0 || key.first_character == 0) {
      call.not_modelled("key " + whole);
    }
    return key;
  }

  // With no separator, a field starts with the blanks before it.
  std::size_t end_of_field(std::string_view line, std::size_t start) const {
    return std::min(line.size(),
                    separator_ ? line.find(*separator_, start)
                               : line.find_first_of(" \t", line.find_first_not_of(" \t", start)));
  }

  std::size_t start_of_field(std::string_view line, std::size_t field, bool skip_blanks) const {
    std::size_t at = 0;
    for (; field > 1 && at < line.size(); --field)
      at = end_of_field(line, at) + (separator_ ? 1 : 0);
    return std::min(line.size(), skip_blanks ? line.find_first_not_of(" \t", at) : at);
  }

  std::string_view extract(const SortKey& key, std::string_view line) const {
    const bool blanks = is_among('b', key.letters);
    const auto start = start_of_field(line, key.first_field, blanks) + key.first_character - 1;
    auto end = line.size();
    if (key.last_field > 0) {
      const auto last = start_of_field(line, key.last_field, blanks && key.last_character > 0);
      end = key.last_character > 0 ? std::min(end, last + key.last_character)
                                   : end_of_field(line, last);
    }
    return start < end ? line.substr(start, end - start) : "";
  }

  Process& process_;
  bool reverse_;
  bool stable_;
  std::optional<char> separator_;
  std::vector<SortKey> keys_;
};

Task<> run_sort(Call& call) {
  call.parse(
      "b|ignore-leading-blanks f|ignore-case h|human-numeric-sort n|numeric-sort r|reverse "
      "V|version-sort k|key= t|field-separator= u|unique s|stable z|zero-terminated o|output= "
      "c|check");
  const LineOrder order(call);
  const char end = call.has("z") ? '\0' : '\n';
  const auto names = call.inputs();
  std::string text;
  for (const auto& name : names) {
    Input input(call, name, {"cannot read: {2}", "read failed: {2}"});
    const auto bytes = co_await input.all();
    if (input.failed()) co_return;
    text += bytes;
    if (!text.empty() && text.back() != end) text += end;
    call.check_size(text.size());
  }
  auto lines = call.parts_of(text, end);
  const bool unique = call.has("u");
  if (call.has("c")) {
    for (std::size_t at = 1; at < lines.size(); ++at) {
      if (order.compare(lines[at - 1], lines[at]) < (unique ? 0 : 1)) continue;
      call.warn("{}:{}: disorder: {}", names[0], at + 1, lines[at]);
      call.stop(1);
    }
    co_return;
  }
  std::ranges::stable_sort(lines, [&](auto a, auto b) { return order.compare(a, b) < 0; });
  std::string sorted;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (unique && at > 0 && order.compare(lines[at - 1], lines[at]) == 0) continue;
    sorted.append(lines[at]).push_back(end);
  }
  const auto output = call.value("o");
  if (!output) co_return call.print(sorted);
  co_await write_whole(call, *output, std::move(sorted));
}

}  // namespace

Models sort_models() {
  return {{"sort", run_sort, 2}};
}

}  // namespace misfire::guest::utilities
