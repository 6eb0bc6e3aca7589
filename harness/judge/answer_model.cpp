#include "harness/judge/answer_model.hpp"

#include <algorithm>
#include <unordered_map>

#include "harness/base/strings.hpp"
#include "harness/judge/sources.hpp"

namespace misfire {
namespace {

// Bounds the work for each line of a very long answer.
constexpr std::size_t most_tried = 1000;

}  // namespace

AnswerOf answer_of_claim(const Ledger& fault_free, const Claim& claim) {
  return [&](const Ledger& ledger) -> const std::string* {
    if (&ledger == &fault_free) return &claim.text;
    const auto pair = pair_claims(fault_free, ledger).at(&claim - fault_free.claims.data());
    return pair.both_ok() ? &pair.run->text : nullptr;
  };
}

AnswerOf answer_in_file(const std::string& path) {
  return [&](const Ledger& ledger) {
    static const std::string nothing;
    const auto found = ledger.local_files.find(path);
    return found == ledger.local_files.end() ? &nothing : &found->second;
  };
}

Texts answer_lines(std::string_view answer, const Rules& rules) {
  auto lines = split(answer, '\n');
  for (auto& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  for (const auto& glob : rules.ignored_lines) {
    std::erase_if(lines,
                  [&](std::string_view line) { return glob_matches(glob, std::string(line)); });
  }
  return lines;
}

AnswerModel::AnswerModel(const Reference& reference, const Rules& rules, const AnswerOf& answer_of)
    : lines_(answer_lines(*answer_of(reference.fault_free()), rules)) {
  const auto changes_under = [&](Control which) -> std::optional<Changes> {
    const auto* control = reference.control(which);
    const auto* answer = control == nullptr ? nullptr : answer_of(*control);
    if (answer == nullptr) return std::nullopt;
    return Changes(lines_, answer_lines(*answer, rules));
  };
  auto again = changes_under(Control::again).value_or(Changes());
  noise_ = changes_under(Control::noise).value_or(Changes());
  noise_.merge(again);
  const auto other = changes_under(Control::other_data).value_or(Changes());
  const auto none = changes_under(Control::no_data);
  knows_scenario_data_ = none.has_value();
  // A random word may have been the same twice by chance, as mktemp's names sometimes are.
  const auto may_be_random = [&](std::string_view word) {
    return !again.words.contains(word) &&
           (other.words.contains(word) || (none && none->words.contains(word)));
  };
  if (std::ranges::any_of(noise_.words, may_be_random)) {
    const auto third = changes_under(Control::once_more).value_or(Changes());
    if (std::ranges::any_of(third.words, may_be_random)) again.merge(third);
  }

  const auto learn = [&](const Changes& changes) {
    reacts_to_data_ = reacts_to_data_ || changes.added.size() > again.added.size();
    for (const auto line : lines_) {
      if (!changes.texts.contains(line) || is_data(line)) continue;
      // A line that differs in every run says nothing by that alone.
      bool is_data = !again.texts.contains(line);
      for (const auto word : tokens_of(line)) {
        if (!changes.words.contains(word) || again.words.contains(word)) continue;
        data_words_.insert(word);
        is_data = true;
      }
      if (is_data) data_lines_.insert(line);
    }
  };
  // This one first: where a line vanishes with the data, the client's words in it vanish too.
  learn(other);
  if (none) learn(*none);
  for (const auto word : noise_.words) {
    const bool goes_with_the_line = !other.words.contains(word) && none && none->added.empty();
    if (!is_data_word(word) || goes_with_the_line) noise_words_.insert(word);
  }
  learn_marks(reference, rules, answer_of);
  if (reference.can_experiment()) return;
  for (const auto& id : reference.fault_free().ids) {
    for (const auto token : tokens_of(id)) {
      if (is_word(token)) noise_words_.insert(token);
    }
  }
}

void AnswerModel::learn_marks(const Reference& reference, const Rules& rules,
                              const AnswerOf& answer_of) {
  TextSet answer_words;
  for (const auto line : lines_) {
    for (const auto word : tokens_of(line)) {
      if (is_word(word) && !noise_.words.contains(word)) answer_words.insert(word);
    }
  }
  for (const auto& reading : reference.fault_free().readings) {
    for (const auto line : holds_data(reading) ? split(reading.text, '\n') : Texts{}) {
      for (const auto word : tokens_of(line)) {
        if (answer_words.contains(word)) read_words_.insert(word);
      }
    }
  }
  const auto* control = reference.control(Control::noise);
  const auto* delayed = control == nullptr ? nullptr : answer_of(*control);
  if (delayed == nullptr) return;
  const auto delayed_lines = answer_lines(*delayed, rules);
  const auto is_steady = [&](auto words_in) {
    const auto all_in = [&](const Texts& lines) {
      Texts words;
      for (const auto line : lines)
        std::ranges::copy((this->*words_in)(line), std::back_inserter(words));
      return words;
    };
    return all_in(delayed_lines) == all_in(lines_);
  };
  marks_are_steady_ = is_steady(&AnswerModel::marks_in);
  quotes_are_steady_ = is_steady(&AnswerModel::quotes_in);
}

Texts AnswerModel::quotes_in(std::string_view line) const {
  auto words = tokens_of(line);
  std::erase_if(words, [&](std::string_view word) {
    return !read_words_.contains(word) || !is_data_word(word);
  });
  return words;
}

Texts AnswerModel::marks_in(std::string_view line) const {
  auto words = quotes_in(line);
  std::erase_if(words, [](std::string_view word) {
    return word.size() <= 3 && word.find_first_not_of("0123456789") == std::string_view::npos;
  });
  return words;
}

void AnswerModel::note_quotations_of(std::string_view text) {
  // Each line of the source is looked up by its longest word.
  std::unordered_map<std::string_view, Texts> by_word;
  for (auto line : split(text, '\n')) {
    line = trim(line);
    auto words = tokens_of(line);
    std::erase_if(words, [](std::string_view token) { return !is_word(token); });
    if (words.empty()) continue;
    auto& alike = by_word[std::ranges::max(words, {}, &std::string_view::size)];
    if (alike.size() < most_tried) alike.push_back(line);
  }
  const auto whole_lines = split(text, '\n');
  const TextSet verbatim(whole_lines.begin(), whole_lines.end());
  for (const auto line : lines_) {
    const auto note = [&](std::string_view quoted) {
      data_lines_.insert(line);
      for (const auto token : tokens_of(quoted)) {
        if (is_word(token)) data_words_.insert(token);
      }
    };
    if (verbatim.contains(line) && !trim(line).empty()) {
      note(line);
      continue;
    }
    for (const auto token : tokens_of(line)) {
      const auto candidates = by_word.find(token);
      if (candidates == by_word.end()) continue;
      for (const auto quoted : candidates->second) {
        if (contains_whole(line, quoted)) note(quoted);
      }
    }
  }
}

bool AnswerModel::depends_on_timing(std::string_view line) const {
  if (!noise_.texts.contains(line)) return false;
  const auto pattern = pattern_of(line);
  const auto fits = [&](std::string_view other) { return pattern.fits(other); };
  const auto tried = std::min(noise_.added.size(), most_tried);
  return !pattern.has_holes() ||
         (tried == noise_.added.size() && std::ranges::none_of(noise_.added, fits));
}

Pattern AnswerModel::pattern_of(std::string_view line) const {
  static const TextSet none;
  return {line, noise_.texts.contains(line) || noise_.texts.empty() ? noise_words_ : none};
}

}  // namespace misfire
