#include "fakes/routes/turns.hpp"

namespace misfire::routes {

int Turns::turn_for(std::uint64_t question) const {
  const auto earlier = asked_.find(question);
  if (earlier == asked_.end()) return latest_ + 1;
  const auto& [turn, exchange] = earlier->second;
  return exchange && exchange->delivered() && !exchange->damaged() ? latest_ + 1 : turn;
}

void Turns::answered(std::uint64_t question, int turn, const ExchangePtr& exchange, bool moves_on) {
  asked_[question] = {turn, moves_on ? exchange : nullptr};
  latest_ = turn;
}

}  // namespace misfire::routes
