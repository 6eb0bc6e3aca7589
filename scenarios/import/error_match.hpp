// Whether a client's output holds the error that someone saved: the same messages from the same
// code, apart from ids, times, hosts, loggers and entry points. It knows no particular error.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "harness/history/stack.hpp"

namespace misfire {

struct Likeness {
  bool is_the_same = false;
  bool has_the_same_message = false;
  std::size_t shared = 0;  // Lines and frames.
  bool has_the_same_line_numbers = false;
  std::size_t shared_words = 0;  // In per cent, for saying which other error is nearest.
  std::string headline{};        // The line that says most of the client's error.
  std::string difference{};      // In words, which may quote the evidence.
};

class ErrorMatcher {
 public:
  // `baseline` is what the client prints with no fault, which is no part of any error.
  ErrorMatcher(std::string_view evidence, std::string_view baseline);
  ~ErrorMatcher();

  // `ids` are names in `output` that differ from run to run.
  Likeness compare(std::string_view output, const std::vector<std::string>& ids);
  // Higher for a request whose stack is more like the evidence's, and 0 if they share no frame.
  std::size_t closeness_of(const Stack& request) const;
  // The HTTP error statuses that the evidence may name.
  std::set<int> statuses() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace misfire
