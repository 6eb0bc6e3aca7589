// Whether a client's output holds the error that someone saved: the same messages, exceptions and
// frames, apart from ids, times, hosts and folders. It knows no particular error.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace misfire {

struct Likeness {
  bool is_the_same = false;
  std::size_t shared = 0;  // Lines and frames.
  bool has_the_same_line_numbers = false;
  std::size_t shared_words = 0;  // In per cent, for saying which other error is nearest.
  std::string headline;          // The line that says most of the client's error.
};

class ErrorMatcher {
 public:
  // `baseline` is what the client prints with no fault, which is no part of any error.
  ErrorMatcher(std::string_view evidence, std::string_view baseline);
  ~ErrorMatcher();

  // `ids` are names in `output` that differ from run to run.
  Likeness compare(std::string_view output, const std::vector<std::string>& ids);
  // The HTTP error statuses that the evidence may name.
  std::set<int> statuses() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace misfire
