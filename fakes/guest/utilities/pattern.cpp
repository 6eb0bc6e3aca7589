#include "fakes/guest/utilities/pattern.hpp"

#include <fnmatch.h>

#include <array>

namespace misfire::guest::utilities {

Pattern::Pattern(Process& process, std::string_view source, int flags) : process_(&process) {
  compile(source, flags);
}

Pattern::Pattern(Call& call, const std::string& source, int flags) : process_(&call.process) {
  if (source.find('\0') != std::string::npos) call.not_modelled("pattern with a zero byte");
  try {
    compile(source, flags);
  } catch (const RegexError& error) {
    // A stray repetition or brace is an error to the C library, but grep takes it literally.
    if (error.code == REG_BADRPT || error.code == REG_BADBR)
      call.not_modelled("pattern " + quote(source));
    const PlainLocale plain;
    const regex_t none{};
    std::array<char, 128> message{};
    regerror(error.code, &none, message.data(), message.size());
    call.fail("{}", message.data());
  }
}

void Pattern::compile(std::string_view source, int flags) {
  process_->count_work(16 * source.size());
  try {
    regex_ = Regex::compile(source, flags);
  } catch (const RegexError& error) {
    if (error.code != REG_ESIZE) throw;
    process_->over_limit(fmt::format(
        "a regular expression of more than {} parts, or nested 100 deep", regex_size_limit));
  }
  held_ = Holding(process_->memory(),
                  2 * (sizeof *this + regex_.program.size() * sizeof regex_.program[0] +
                       regex_.sets.size() * sizeof regex_.sets[0]));
  process_->count_work(regex_.cost);
}

std::optional<Match> Pattern::search(const RegexSearch& wanted) const {
  Holding held(process_->memory());
  return find_match(regex_, wanted, [&](std::size_t work, std::size_t bytes) {
    held.set(bytes);
    process_->count_work(work / 2);
  });
}

bool Pattern::matches(std::string_view text) const {
  return search({.text = text, .any_will_do = true}).has_value();
}

std::optional<Match> Pattern::find(std::string_view text, std::size_t from, std::size_t to) const {
  return search({text, from, to});
}

bool matches_glob(Process& process, const std::string& pattern, const std::string& text,
                  int flags) {
  // At worst, it tries all of the pattern at each position.
  process.count_work((pattern.size() + 1) * (text.size() + 1) / 4);
  const PlainLocale plain;
  return fnmatch(pattern.c_str(), text.c_str(), flags) == 0;
}

}  // namespace misfire::guest::utilities
