#include "harness/history/secrets.hpp"

#include <algorithm>

#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"
#include "harness/history/unescaped.hpp"

namespace misfire {
namespace {

constexpr std::size_t start_size = 3;
// No other text shares this much with a credential by chance.
constexpr std::size_t unmistakable_size = 16;

std::uint32_t start_at(std::string_view text, std::size_t at) {
  std::uint32_t bytes = 0;
  for (const char letter : text.substr(at, start_size))
    bytes = bytes << 8U | static_cast<unsigned char>(letter);
  return bytes;
}

bool has_word_at(std::string_view text, std::size_t at) {
  return at < text.size() && is_letter_or_digit(text[at]);
}

std::string_view without_punctuation(std::string_view text) {
  while (!text.empty() && !is_letter_or_digit(text.front())) text.remove_prefix(1);
  while (!text.empty() && !is_letter_or_digit(text.back())) text.remove_suffix(1);
  return text;
}

// The longest run that a text and a credential have in common at one place.
struct SharedPiece {
  std::string_view text;
  TextSpan in_text;
  std::string_view value;
  TextSpan in_value;

  std::size_t size() const { return in_text.end - in_text.begin; }
  bool is_whole() const { return size() == value.size(); }
  bool stands_alone() const {
    return !has_word_at(text, in_text.begin - 1) && !has_word_at(text, in_text.end);
  }
  bool splits_value_at(std::size_t at) const {
    return has_word_at(value, at - 1) && has_word_at(value, at);
  }

  // Three dots are where misfire and most clients have shortened something.
  bool ends_at_a_cut() const {
    const bool is_head = in_value.begin == 0 && !has_word_at(text, in_text.begin - 1);
    const bool is_tail = in_value.end == value.size() && !has_word_at(text, in_text.end);
    return (is_head && text.substr(in_text.end - (value[in_value.end - 1] == '.' ? 1 : 0))
                           .starts_with("...")) ||
           (is_tail && text.substr(0, in_text.begin).ends_with("..."));
  }

  // A value such as "prod-db-password" must not take each "prod" and "--password" with it.
  bool gives_value_away() const {
    if (ends_at_a_cut()) return true;
    const auto piece = without_punctuation(in_text.in(text));
    if (piece.size() < 6 || std::set(piece.begin(), piece.end()).size() < 4) return false;
    if (piece.size() >= unmistakable_size) return true;
    if (in_value.begin != 0 && in_value.end != value.size())
      return piece.size() >= 10 && mixes_letters_and_digits(piece);
    const bool splits_a_word = splits_value_at(in_value.begin) || splits_value_at(in_value.end);
    if (is_plain_word(piece)) return piece.size() >= 8 && splits_a_word && stands_alone();
    if (!stands_alone()) return piece.size() >= 10 && splits_a_word;
    // A few whole words of a long value are likelier to be the name of what it is for.
    return splits_a_word || mixes_letters_and_digits(piece) || 2 * size() + 1 >= value.size();
  }

  bool is_to_be_hidden(bool pieces_too) const {
    if (!is_whole()) return pieces_too && gives_value_away();
    return stands_alone() || size() >= (is_plain_word(value) ? 12 : 8);
  }
};

// The letters on either side hold bits of the value too.
TextSpan whole_base64_word(std::string_view text, TextSpan span) {
  const auto is_base64 = [&](std::size_t at) {
    return at < text.size() && (is_letter_or_digit(text[at]) || contains("+/", {&text[at], 1}));
  };
  while (is_base64(span.begin - 1)) --span.begin;
  while (is_base64(span.end) || text.substr(span.end).starts_with('=')) ++span.end;
  return span;
}

// Any other value is hidden only beside its name.
bool is_hidden_everywhere(std::string_view value) {
  return may_be_a_credential(value) && value.size() >= (mixes_letters_and_digits(value) ? 4 : 6);
}

}  // namespace

Secrets::Secrets(SecretList list) : list_(std::move(list)) {
  std::set<std::string_view> values;
  for (const std::string_view entry : list_) {
    const auto value = entry.substr(entry.find('=') + 1);
    if (is_hidden_everywhere(value)) {
      if (values.insert(value).second) add_spellings(value);
    } else if (!value.empty() && !entry.starts_with('=')) {
      assignments_.emplace_back(entry);
    }
  }
  for (std::uint32_t which = 0; which < spellings_.size(); ++which) {
    const auto& text = spellings_[which].text;
    for (std::uint32_t at = 0; at + start_size <= text.size(); ++at)
      starts_.push_back({start_at(text, at), which, at});
  }
  std::ranges::sort(starts_, {}, &Start::bytes);
}

void Secrets::add_spellings(std::string_view value) {
  const auto add = [&](const std::string& text, bool is_base64) {
    spellings_.push_back({text, is_base64});
    const Unescaped bare(text);
    if (bare.text() != text && is_hidden_everywhere(bare.text()))
      spellings_.push_back({bare.text(), is_base64});
  };
  add(std::string(value), false);
  // Base64 has three spellings of it, by how many bytes come before it.
  for (std::size_t before = 0; before < 3 && value.size() >= 6; ++before) {
    const auto encoded = base64_encode(std::string(before, ' ').append(value));
    const auto own = TextSpan{(before * 8 + 5) / 6, (before + value.size()) * 8 / 6}.in(encoded);
    add(std::string(own), true);
    if (const auto for_urls = replace_all(replace_all(own, "+", "-"), "/", "_"); for_urls != own)
      add(for_urls, true);
  }
}

Secrets Secrets::with(SecretList more) const {
  if (std::ranges::includes(list_, more)) return *this;
  more.insert(list_.begin(), list_.end());
  return Secrets(std::move(more));
}

std::vector<TextSpan> Secrets::find_spellings(std::string_view text, bool pieces_too) const {
  std::vector<TextSpan> spans;
  for (std::size_t at = 0; at + start_size <= text.size(); ++at) {
    const auto bytes = start_at(text, at);
    for (auto next = std::ranges::lower_bound(starts_, bytes, {}, &Start::bytes);
         next != starts_.end() && next->bytes == bytes; ++next) {
      const auto& start = *next;
      const auto& spelling = spellings_[start.spelling];
      const std::string_view value = spelling.text;
      // This piece was seen from its first byte.
      if (at > 0 && start.offset > 0 && text[at - 1] == value[start.offset - 1]) continue;
      const auto rest = text.substr(at);
      const std::size_t size =
          std::ranges::mismatch(rest, value.substr(start.offset)).in1 - rest.begin();
      const SharedPiece piece{text, {at, at + size}, value, {start.offset, start.offset + size}};
      if (!spelling.is_base64) {
        if (piece.is_to_be_hidden(pieces_too)) spans.push_back(piece.in_text);
      } else if (piece.is_whole() || (pieces_too && size >= 8 && piece.gives_value_away())) {
        spans.push_back(whole_base64_word(text, piece.in_text));
      }
    }
  }
  return spans;
}

std::vector<TextSpan> Secrets::find(std::string_view text, bool pieces_too) const {
  auto spans = credentials_in(text);
  for (const auto span : find_spellings(text, pieces_too)) spans.push_back(span);
  if (!starts_.empty() && text.find_first_of("\\%+\"'") != std::string_view::npos) {
    const Unescaped bare(text);
    for (const auto span : find_spellings(bare.text(), pieces_too))
      spans.push_back(bare.original(span));
  }
  for (const auto& assignment : assignments_) {
    for (auto at = text.find(assignment); at != std::string_view::npos;
         at = text.find(assignment, at + 1)) {
      const auto end = at + assignment.size();
      if (!has_word_at(text, at - 1) && !has_word_at(text, end))
        spans.push_back({at + assignment.find('=') + 1, end});
    }
  }
  std::ranges::sort(spans);
  std::vector<TextSpan> apart;
  for (const auto span : spans) {
    if (apart.empty() || span.begin > apart.back().end) apart.push_back(span);
    apart.back().end = std::max(apart.back().end, span.end);
  }
  return apart;
}

std::string Secrets::hide(std::string_view text) const {
  std::string marked;
  std::size_t done = 0;
  for (const auto span : find(text, true)) {
    marked.append(text.substr(done, span.begin - done)).append(hidden_mark);
    done = span.end;
  }
  return marked.append(text.substr(done));
}

std::string Secrets::hide_in_glob(std::string_view glob) const {
  return replace_all(hide(glob), hidden_mark, "*");
}

}  // namespace misfire
