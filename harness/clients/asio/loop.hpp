// Runs an in-process client: its Asio handlers first, and the scheduler whenever it has none.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>

#include "harness/history/claim.hpp"
#include "harness/sim/link.hpp"
#include "harness/sim/random.hpp"
#include "misfire/io.hpp"

namespace misfire::detail {

// An exception that left one of the client's callbacks. It is the client's failure, not misfire's.
struct HandlerThrew : std::exception {
  std::exception_ptr error = std::current_exception();  // NOLINT: kept, to be thrown later
};

class Loop {
 public:
  // The loop owns every waiting handler. A handler usually owns its stream, so a stream that
  // owned it in turn would leak when a client hangs.
  using Parked = std::list<std::unique_ptr<Pending>>::iterator;

  Loop(Scheduler& scheduler, Network& network, std::uint64_t seed);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  // Runs one handler, or else one scheduled action. False if there is nothing left to run.
  bool step();
  bool client_is_waiting() const { return !parked_.empty(); }
  // Whether a real timer or socket has an operation under way. The loop cannot go on after this.
  bool has_real_work();

  // The fakes run inside the client's own calls, but what they throw is not the client's failure.
  // So their exceptions are kept from the client, and thrown by `step`.
  template <class Action>
  void call_fakes(const Action& action) {
    try {
      action();
    } catch (...) {
      if (!own_error_) own_error_ = std::current_exception();
    }
  }

  // Completes an operation in a step of its own.
  void complete(std::unique_ptr<Pending> pending, boost::system::error_code error,
                std::size_t bytes = 0);
  Parked park(std::unique_ptr<Pending> pending);
  void resume(Parked parked, boost::system::error_code error, std::size_t bytes = 0);

  const boost::asio::any_io_executor& executor() const { return executor_; }
  Scheduler& scheduler() { return scheduler_; }
  Network& network() { return network_; }
  Random& random() { return random_; }
  std::vector<Claim>& claims() { return claims_; }

 private:
  Scheduler& scheduler_;
  Network& network_;
  Random random_;
  std::vector<Claim> claims_;
  std::list<std::unique_ptr<Pending>> parked_;
  bool closing_ = false;
  std::exception_ptr own_error_;
  std::optional<boost::asio::io_context> io_;
  boost::asio::any_io_executor executor_;
};

}  // namespace misfire::detail
