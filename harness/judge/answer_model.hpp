// What the control runs show of one fault-free answer: which of its words are data, which are
// noise, and so which are only the client talking.
#pragma once

#include <functional>

#include "harness/judge/evidence.hpp"

namespace misfire {

// Finds one answer in a run: a claim's text, or a local file. Null if the run has no such answer.
using AnswerOf = std::function<const std::string*(const Ledger&)>;

AnswerOf answer_of_claim(const Ledger& fault_free, const Claim& claim);
AnswerOf answer_in_file(const std::string& path);

// Without line ends, and without the lines that the scenario ignores.
Texts answer_lines(std::string_view answer, const Rules& rules);

class AnswerModel {
 public:
  AnswerModel(const Reference& reference, const Rules& rules, const AnswerOf& answer_of);

  const Texts& lines() const { return lines_; }
  bool depends_on_data() const { return !data_lines_.empty() || reacts_to_data_; }
  // Whether a control run showed which lines depend on the scenario's data.
  bool knows_scenario_data() const { return knows_scenario_data_; }
  // Makes data of each line that holds a whole line of `text`.
  void note_quotations_of(std::string_view text);

  bool is_data(std::string_view line) const { return data_lines_.contains(line); }
  bool is_data_word(std::string_view word) const { return data_words_.contains(word); }
  // Whether harmless delays are enough to change its data, or how often it appears.
  bool depends_on_timing(std::string_view line) const;
  Pattern pattern_of(std::string_view line) const;
  // The words of `line` that are in data that was read, and that no seed, date or delay changes.
  Texts quotes_in(std::string_view line) const;
  // Those but short numbers, which may be the client's own counts. Whatever else a line says, no
  // mark may be lost, repeated or moved.
  Texts marks_in(std::string_view line) const;
  // Whether the run with harmless delays has the marks of the answer, in the same order.
  bool marks_are_steady() const { return marks_are_steady_; }
  bool quotes_are_steady() const { return quotes_are_steady_; }

 private:
  void learn_marks(const Reference& reference, const Rules& rules, const AnswerOf& answer_of);

  Texts lines_;
  TextSet data_lines_;
  TextSet data_words_;
  Changes noise_;
  TextSet noise_words_;  // Those that are not data.
  TextSet read_words_;
  bool marks_are_steady_ = false;
  bool quotes_are_steady_ = false;
  bool reacts_to_data_ = false;
  bool knows_scenario_data_ = false;
};

}  // namespace misfire
