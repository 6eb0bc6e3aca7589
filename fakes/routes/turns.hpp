// Counts the turns of a conversation, so that a retry gets the reply that its original was meant
// to.
#pragma once

#include <cstdint>
#include <map>

#include "harness/provider/exchange.hpp"

namespace misfire::routes {

class Turns {
 public:
  // The turn of a request, from 1. Requests that ask the same have the same `question`.
  int turn_for(std::uint64_t question) const;
  // With `moves_on`, the same question gets the next turn, once this reply has arrived whole.
  void answered(std::uint64_t question, int turn, const ExchangePtr& exchange, bool moves_on);

 private:
  struct Asked {
    int turn = 0;
    ExchangePtr moves_on_after;
  };

  std::map<std::uint64_t, Asked> asked_;
  int latest_ = 0;  // The latest turn, which goes back when a client starts the conversation again.
};

}  // namespace misfire::routes
