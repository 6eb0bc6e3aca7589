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

 private:
  Texts lines_;
  TextSet data_lines_;
  TextSet data_words_;
  Changes noise_;
  TextSet noise_words_;  // Those that are not data.
  bool reacts_to_data_ = false;
  bool knows_scenario_data_ = false;
};

}  // namespace misfire
