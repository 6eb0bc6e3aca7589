#include "harness/history/unescaped.hpp"

#include <boost/locale/utf.hpp>
#include <charconv>
#include <iterator>
#include <optional>

namespace misfire {
namespace {

std::optional<unsigned> leading_hex(std::string_view text, std::size_t digits) {
  if (text.size() < digits) return std::nullopt;
  unsigned value = 0;
  const char* end = text.data() + digits;
  if (std::from_chars(text.data(), end, value, 16).ptr != end) return std::nullopt;
  return value;
}

}  // namespace

Unescaped::Unescaped(std::string_view original) {
  for (std::size_t at = 0; at < original.size();) {
    if (original[at] == '\\') {
      at = add_escape(original, at);
    } else {
      add(original[at], {at, at + 1});
      ++at;
    }
  }
}

void Unescaped::add(char letter, TextSpan source) {
  while (text_.size() >= 2 && text_[text_.size() - 2] == '%') {
    const auto byte = leading_hex(std::string{text_.back(), letter}, 2);
    if (!byte) break;
    letter = static_cast<char>(*byte);
    source.begin = sources_[text_.size() - 2].begin;
    text_.resize(text_.size() - 2);
    sources_.resize(text_.size());
  }
  if (letter == '"' || letter == '\'' || letter == '\\') return;
  text_ += letter == '+' ? ' ' : letter;
  sources_.push_back(source);
}

std::size_t Unescaped::add_escape(std::string_view original, std::size_t at) {
  const auto kind = original.find_first_not_of('\\', at);
  if (kind == std::string_view::npos) return original.size();
  const auto rest = original.substr(kind + 1);
  auto end = kind + 1;
  std::string bytes(1, original[kind]);
  if (const auto byte = leading_hex(rest, 2); byte && bytes == "x") {
    bytes[0] = static_cast<char>(*byte);
    end += 2;
  } else if (const auto point = leading_hex(rest, 4); point && bytes == "u") {
    bytes.clear();
    boost::locale::utf::utf_traits<char>::encode(*point, std::back_inserter(bytes));
    end += 4;
  } else if (const auto which = std::string_view("nrt").find(bytes); which < 3) {
    bytes[0] = "\n\r\t"[which];
  }
  for (const char letter : bytes) add(letter, {at, end});
  return end;
}

}  // namespace misfire
