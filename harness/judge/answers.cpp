#include "harness/judge/answers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <set>
#include <unordered_map>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using Lines = std::vector<std::string>;
using Kind = AnswerDifference::Kind;

// How far a line's counterpart is looked for, so that a very long answer takes linear time.
constexpr std::size_t search_window = 200;

// Those of `lines` that `others` has no copy left for, and the rest.
std::pair<std::list<std::string_view>, Texts> set_apart(const Texts& lines, const Texts& others) {
  std::unordered_map<std::string_view, std::ptrdiff_t> copies;
  for (const auto line : others) ++copies[line];
  std::pair<std::list<std::string_view>, Texts> parts;
  for (const auto line : lines)
    copies[line]-- > 0 ? parts.second.push_back(line) : parts.first.push_back(line);
  return parts;
}

bool quotes_in_order(const Texts& answer, const Texts& data) {
  auto next = data.begin();
  for (const auto line : answer) next += next != data.end() && contains(line, *next) ? 1 : 0;
  return next == data.end();
}

class Comparer {
 public:
  Comparer(const Evidence& evidence, const AnswerOf& answer_of, Texts actual, bool only_data)
      : evidence_(evidence),
        answer_of_(answer_of),
        model_(evidence.reference, evidence.rules, answer_of),
        provenance_(evidence),
        actual_(std::move(actual)),
        only_data_(only_data) {
    for (const auto& delivery : provenance_.sources) {
      const bool untested = delivery.content == Content::scenario && !model_.knows_scenario_data();
      uncertain_ = uncertain_ || untested;
      if (untested || delivery.content == Content::other_data)
        model_.note_quotations_of(delivery.baseline->text);
      moved_ = moved_ || (delivery.moved() && delivery.is_data());
    }
    for (const auto& delivery : provenance_.sources) {
      if (delivery.whole == nullptr && matters(delivery)) unread_.push_back(&delivery);
    }
    std::ranges::stable_sort(unread_, {}, [](const SourceDelivery* delivery) {
      return std::pair(!delivery->is_data(), delivery->baseline->call);
    });
  }

  AnswerDifference compare() {
    auto [missing, baseline_order] = set_apart(model_.lines(), actual_);
    auto [extra, actual_order] = set_apart(actual_, model_.lines());
    extra_ = std::move(extra);
    judge_marks(missing);
    judge_quotes(missing);
    missing.remove_if([&](std::string_view line) {
      const auto pattern = model_.pattern_of(line);
      return pattern.has_holes() && !with_other_marks_.contains(line) &&
             take_extra([&](std::string_view other) { return pattern.fits(other); });
    });
    difference_.extra.assign(extra_.begin(), extra_.end());
    for (const auto line : missing) judge_missing(line);
    judge_extra();
    judge_order(std::move(baseline_order), std::move(actual_order));
    judge_growth();
    if (!unread_.empty()) difference_.unread = unread_.front()->source;
    return std::move(difference_);
  }

 private:
  void at_least(Kind kind) { difference_.kind = std::max(difference_.kind, kind); }

  // Whether the answer may depend on it.
  bool matters(const SourceDelivery& delivery) const {
    if (delivery.content == Content::state) return !provenance_.looked_elsewhere;
    return delivery.content == Content::other_data || model_.depends_on_data() ||
           !model_.knows_scenario_data();
  }

  template <class Fits>
  bool take_extra(const Fits& fits) {
    std::size_t tried = 0;
    for (auto line = extra_.begin(); line != extra_.end() && tried++ < search_window; ++line) {
      if (!fits(*line)) continue;
      extra_.erase(line);
      return true;
    }
    return false;
  }

  // Whether `other` has the data of `line`, all of it and only once, among other words.
  bool has_same_data(std::string_view line, std::string_view other) const {
    const auto ours = tokens_of(line);
    const auto theirs = tokens_of(other);
    const auto is_data = [&](std::string_view token) { return model_.is_data_word(token); };
    const auto first = std::ranges::find_if(ours, is_data);
    if (first == ours.end()) return false;
    if (std::ranges::equal(ours, theirs,
                           [&](auto our, auto their) { return our == their || !is_data(our); }))
      return true;
    const auto last = std::find_if(ours.rbegin(), ours.rend(), is_data).base();
    const auto span = std::search(theirs.begin(), theirs.end(), first, last);
    const auto added_data =
        std::ranges::count_if(theirs, is_data) - std::count_if(first, last, is_data);
    // One word of data more is taken for a count of the client's own, such as of attempts.
    return span != theirs.end() && added_data <= (last - first > 1 ? 1 : 0);
  }

  // Noise and the client's own words may change a line, but each line's marks must still be in one,
  // or else all of them must only have been laid out differently.
  void judge_marks(const std::list<std::string_view>& missing) {
    if (moved_ || !model_.marks_are_steady()) return;
    std::multiset<Texts> counterparts;
    Texts ours;
    Texts theirs;
    for (const auto line : extra_) {
      const auto& marks = *counterparts.insert(model_.marks_in(line));
      theirs.insert(theirs.end(), marks.begin(), marks.end());
    }
    std::vector<std::string_view> changed;
    for (const auto line : missing) {
      const auto marks = model_.marks_in(line);
      ours.insert(ours.end(), marks.begin(), marks.end());
      if (!marks.empty() && counterparts.extract(marks).empty()) changed.push_back(line);
    }
    if (changed.empty() || ours == theirs) return;
    with_other_marks_ = {changed.begin(), changed.end()};
    difference_.repeats_data = theirs.size() > ours.size();
  }

  // The lines that quote the data quote more of it or less, and have no new words of the client's
  // that would say why. If only short numbers show that, they may be its own.
  void judge_quotes(const std::list<std::string_view>& missing) {
    if (moved_ || !model_.marks_are_steady()) return;
    struct Count {
      std::size_t quotes = 0;
      std::size_t marks = 0;
      std::size_t most_other_words = 0;
    };
    const auto add = [&](Count& count, std::string_view line, std::size_t other_words) {
      count.quotes += model_.quotes_in(line).size();
      count.marks += model_.marks_in(line).size();
      count.most_other_words = std::max(count.most_other_words, other_words);
    };
    // Times and counts come with each record, so only the words that have a letter tell.
    const auto other_words_in = [&](std::string_view line) {
      const auto quotes = model_.quotes_in(line);
      return static_cast<std::size_t>(
          std::ranges::count_if(tokens_of(line), [&](std::string_view word) {
            return is_word(word) &&
                   word.find_first_not_of("0123456789") != std::string_view::npos &&
                   std::ranges::count(quotes, word) == 0;
          }));
    };
    constexpr std::size_t longest_line = 4096;
    Count ours;
    Count theirs;
    for (const auto line : missing) {
      if (line.size() > longest_line) return;
      if (model_.is_data(line)) add(ours, line, other_words_in(line));
    }
    for (const auto line : extra_) {
      if (line.size() <= 2 * longest_line && other_words_in(line) <= ours.most_other_words)
        add(theirs, line, 0);
    }
    if (theirs.marks > ours.marks) difference_.repeats_data = true;
    // A line that has gained words of the client's is not counted in `theirs`.
    const bool is_reworded =
        theirs.quotes < ours.quotes && std::ranges::any_of(extra_, [&](auto line) {
          return other_words_in(line) > ours.most_other_words && !model_.quotes_in(line).empty();
        });
    if (ours.marks == 0 && theirs.quotes != ours.quotes && !is_reworded &&
        model_.quotes_are_steady())
      at_least(Kind::unknown);
  }

  bool has_this_answer(const std::optional<Ledger>& experiment) const {
    const auto* answer = experiment ? answer_of_(*experiment) : nullptr;
    if (answer == nullptr) return false;
    return std::ranges::equal(
        actual_, answer_lines(*answer, evidence_.rules),
        [&](auto our, auto their) { return our == their || model_.pattern_of(our).fits(their); });
  }

  // The control runs take a changed line for the client's own. But they try only all of the data
  // and none, and a grade or a count may follow from a part of it, or from a part that came twice.
  bool explains_own_words() const {
    const auto& run = evidence_.run;
    const auto any_source = [&](auto test) {
      return std::ranges::any_of(provenance_.sources, test);
    };
    if (any_source([](auto& one) { return !one.whole && !one.is_data() && !one.was_looked_up; }))
      return false;
    if (any_source([](auto& one) { return !one.whole && one.is_data(); }))
      return has_this_answer(evidence_.reference.rerun(run.plan, /*without_data=*/true));
    if (!uncertain_) return true;
    if (any_source([](auto& one) { return one.came_twice && one.is_data(); })) return false;
    auto without_parts = run.plan;
    for (const auto& firing : run.firings) {
      if (!firing.call || run.calls[*firing.call].intact() ||
          run.calls[*firing.call].body_size == 0 || run.calls[*firing.call].status >= 400)
        continue;
      without_parts[firing.fault].fault = "lose_reply";
      without_parts[firing.fault].with.clear();
    }
    return without_parts == run.plan ||
           has_this_answer(evidence_.reference.rerun(without_parts, /*without_data=*/false));
  }

  void judge_missing(std::string_view line) {
    difference_.missing.emplace_back(line);
    difference_.lacks_own_words =
        difference_.lacks_own_words || (!model_.is_data(line) && !trim(line).empty());
    const bool all_read = unread_.empty();
    const bool repieced =
        std::ranges::any_of(provenance_.sources, &SourceDelivery::in_other_pieces);
    if (with_other_marks_.contains(line) && !repieced) return at_least(Kind::wrong);
    if (!model_.is_data(line)) {
      if (only_data_ || model_.depends_on_timing(line)) return at_least(Kind::log_output);
      if (!all_read || moved_) return at_least(all_read ? Kind::moved : Kind::wrong);
      if (!own_words_are_explained_) own_words_are_explained_ = explains_own_words();
      return at_least(*own_words_are_explained_ ? Kind::log_output : Kind::unknown);
    }
    if ((all_read || only_data_ || provenance_.looked_elsewhere) &&
        take_extra([&](std::string_view other) { return has_same_data(line, other); }))
      return at_least(Kind::log_output);
    if (all_read && model_.depends_on_timing(line))
      return at_least(moved_ ? Kind::moved : Kind::log_output);
    // A line about each piece changes with the pieces, and so does a wrong sum of them.
    const bool has_more_pieces = repieced && difference_.extra.size() > difference_.missing.size();
    at_least(!all_read         ? Kind::wrong
             : moved_          ? Kind::moved
             : has_more_pieces ? Kind::unknown
                               : Kind::wrong);
  }

  void judge_extra() {
    if (extra_.empty()) return;
    std::set<std::string_view> data;
    std::vector<Pattern> noisy_data;
    for (const auto line : model_.lines()) {
      if (!model_.is_data(line) || trim(line).empty() || model_.depends_on_timing(line) ||
          !data.insert(line).second || noisy_data.size() >= search_window)
        continue;
      if (auto pattern = model_.pattern_of(line); pattern.has_holes())
        noisy_data.push_back(std::move(pattern));
    }
    for (const auto line : extra_) {
      const auto longer = data.lower_bound(line);
      difference_.repeats_data =
          difference_.repeats_data || (longer != data.end() && is_start_of_data(line, *longer)) ||
          std::ranges::any_of(noisy_data,
                              [&](const Pattern& pattern) { return pattern.fits(line); });
    }
    at_least(difference_.repeats_data && !repeats_in_source() ? Kind::wrong : Kind::log_output);
    if (only_data_) return;
    // What was lost can add lines, as a list of finished steps does to a list of those to do.
    for (const auto* delivery : unread_) {
      if (delivery->content == Content::scenario &&
          (model_.depends_on_data() || delivery->asked_for))
        at_least(Kind::wrong);
      if (delivery->content != Content::placeholder && delivery->asked_for &&
          !all_extra_is_timing())
        at_least(Kind::unknown);
    }
  }

  bool all_extra_is_timing() const {
    return std::ranges::all_of(
        extra_, [&](std::string_view line) { return model_.depends_on_timing(line); });
  }

  // A log that has grown may well have one line twice.
  bool repeats_in_source() const {
    return std::ranges::any_of(provenance_.sources, [&](const SourceDelivery& delivery) {
      if (!delivery.moved() || !delivery.whole->text.starts_with(delivery.baseline->text))
        return false;
      const auto grown = split(
          std::string_view(delivery.whole->text).substr(delivery.baseline->text.size()), '\n');
      return set_apart({extra_.begin(), extra_.end()}, grown).first.empty();
    });
  }

  bool is_start_of_data(std::string_view line, std::string_view data_line) const {
    if (line == data_line) return true;
    const auto tokens = tokens_of(data_line);
    const auto first =
        std::ranges::find_if(tokens, [&](auto token) { return model_.is_data_word(token); });
    return data_line.starts_with(line) && first != tokens.end() &&
           std::ssize(line) > first->data() - data_line.data();
  }

  void judge_order(Texts baseline, Texts actual) {
    if (baseline == actual) return;
    for (auto* lines : {&baseline, &actual}) {
      std::erase_if(*lines, [&](std::string_view line) {
        return !model_.is_data(line) || model_.depends_on_timing(line);
      });
    }
    // Commands that run at once may interleave, but each one's own lines have their order.
    const auto is_shuffled = [&](const SourceDelivery& delivery) {
      const auto own = split(delivery.baseline->text, '\n');
      return delivery.is_data() && quotes_in_order(baseline, own) && !quotes_in_order(actual, own);
    };
    const bool is_wrong =
        baseline != actual &&
        (provenance_.in_baseline_order ||
         (difference_.missing.empty() && std::ranges::any_of(provenance_.sources, is_shuffled)));
    at_least(is_wrong ? Kind::wrong : Kind::log_output);
  }

  // A client that shows all of a log as it was owes all of it as it is now.
  void judge_growth() {
    for (const auto& delivery : provenance_.sources) {
      if (!delivery.moved() || !delivery.is_data() || delivery.baseline->text.empty()) continue;
      if (!set_apart(split(delivery.baseline->text, '\n'), model_.lines()).first.empty()) continue;
      for (const auto line : set_apart(split(delivery.whole->text, '\n'), actual_).first) {
        if (std::ranges::count(difference_.missing, line) == 0)
          difference_.missing.emplace_back(line);
        at_least(Kind::wrong);
      }
    }
  }

  const Evidence& evidence_;
  const AnswerOf& answer_of_;
  AnswerModel model_;
  Provenance provenance_;
  Texts actual_;
  bool only_data_;
  std::vector<const SourceDelivery*> unread_;
  bool moved_ = false;
  bool uncertain_ = false;
  std::list<std::string_view> extra_;
  TextSet with_other_marks_;
  std::optional<bool> own_words_are_explained_;
  AnswerDifference difference_;
};

}  // namespace

AnswerDifference compare_answers(const Evidence& evidence, const AnswerOf& answer_of,
                                 bool only_data) {
  const auto& baseline = *answer_of(evidence.fault_free);
  const auto& answer = *answer_of(evidence.run);
  if (baseline == answer) return {};
  auto lines = answer_lines(answer, evidence.rules);
  if (lines == answer_lines(baseline, evidence.rules)) return {};
  return Comparer(evidence, answer_of, std::move(lines), only_data).compare();
}

std::string glob_for(const AnswerDifference& difference) {
  constexpr std::size_t longest = 60;
  const auto& missing = difference.missing;
  const auto& extra = difference.extra;
  if (missing.empty() && extra.empty()) return "GLOB";
  std::string_view line = missing.empty() ? extra.front() : missing.front();
  const auto size = line.size();
  if (!missing.empty() && !extra.empty()) {
    const auto shared =
        line.substr(0, std::ranges::mismatch(line, extra.front()).in1 - line.begin());
    if (contains(shared, " ")) line = shared.substr(0, shared.rfind(' ') + 1);
  }
  if (line.size() > longest) line = line.substr(0, line.rfind(' ', longest) + 1);
  return glob_for(line) + (line.size() < size ? "*" : "");
}

std::vector<std::string> describe(const AnswerDifference& difference) {
  constexpr std::size_t most_shown = 6;
  std::vector<std::string> shown;
  const auto show = [&](char sign, const Lines& lines, const Lines& other) {
    for (std::size_t i = 0; i < std::min(most_shown, lines.size()); ++i) {
      // A long line is shown from just before the place where it parts from its counterpart.
      std::string_view line = lines[i];
      std::size_t same = 0;
      if (i < other.size()) same = std::ranges::mismatch(line, other[i]).in1 - line.begin();
      const std::size_t skipped = same > 60 ? same - 30 : 0;
      shown.push_back(fmt::format("{} {}{}", sign, skipped > 0 ? "..." : "",
                                  printable(line.substr(skipped), 120)));
    }
    if (lines.size() > most_shown) {
      shown.push_back(fmt::format("{} ({} more)", sign, lines.size() - most_shown));
    }
  };
  show('-', difference.missing, difference.extra);
  show('+', difference.extra, difference.missing);
  return shown;
}

}  // namespace misfire
