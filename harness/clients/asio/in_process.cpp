#include "harness/clients/asio/in_process.hpp"

#include <fmt/format.h>

#include <boost/asio/co_spawn.hpp>

#include "harness/clients/asio/loop.hpp"
#include "harness/world/world.hpp"

namespace misfire {
namespace {

// A reply that comes a byte at a time takes steps in proportion.
std::size_t step_limit(const Ledger& ledger) {
  std::size_t limit = 2'000'000;
  for (const auto& call : ledger.calls) limit += 16 * call.body_size;
  return limit;
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

class InProcess final : public ClientUnderTest {
 public:
  explicit InProcess(Client client) : client_(std::move(client)) {}

  void run(World& world, const Budget& budget) const override {
    std::optional<Claim> result;
    detail::Loop loop(world.scheduler(), world, world.seed());
    Environment environment(loop);
    const auto finish = [&](const std::exception_ptr& error, std::string answer) {
      result = error ? Claim{"", false, message_of(error)} : Claim{"", true, std::move(answer)};
    };
    try {
      boost::asio::co_spawn(loop.executor(), client_(environment), finish);
      drive(world, loop, budget, result);
    } catch (const detail::HandlerThrew& thrown) {
      finish(thrown.error, {});
    }
    auto& claims = world.ledger().claims = std::move(loop.claims());
    if (!result) return;
    world.end(Ending::finished, result->ok ? "returned" : "threw: " + result->text);
    if (claims.empty()) claims.push_back(std::move(*result));
  }

 private:
  static void drive(World& world, detail::Loop& loop, const Budget& budget,
                    const std::optional<Claim>& result) {
    std::size_t limit = 0;
    for (std::size_t steps = 0; !result; ++steps) {
      if (budget.stop_if_spent(world)) return;
      if (steps >= limit && steps >= (limit = step_limit(world.ledger()))) {
        return world.end(Ending::over_budget, fmt::format("had not ended after {} steps{}", limit,
                                                          waiting_clause(world)));
      }
      if (loop.step()) continue;
      if (!loop.client_is_waiting() || loop.has_real_work()) {
        world.record().mark_inconclusive(
            "not_simulated",
            "the client waits on something that misfire does not run, such as a real timer or "
            "socket, or it never called its Finish");
      }
      return world.end(Ending::hung, "hangs" + waiting_clause(world));
    }
  }

  Client client_;
};

}  // namespace

std::shared_ptr<const ClientUnderTest> in_process(Client client) {
  return std::make_shared<InProcess>(std::move(client));
}

}  // namespace misfire
