// The streams and timers keep Asio's rules.
#include <gmock/gmock.h>

#include <array>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "misfire/gtest.hpp"

namespace misfire {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::use_awaitable;
using boost::system::error_code;
using testing::HasSubstr;
using Answer = asio::awaitable<std::string>;

constexpr std::string_view ping = "GET /_ping HTTP/1.1\r\nHost: x\r\n\r\n";
const Plan stalled{{.on = "docker.ping", .fault = "stall"}};

asio::awaitable<Stream> send_ping(Environment& environment) {
  Stream stream(environment);
  co_await stream.async_connect("docker", use_awaitable);
  co_await asio::async_write(stream, asio::buffer(ping), use_awaitable);
  co_return stream;
}

Answer read_one_piece(Environment& environment) {
  auto stream = co_await send_ping(environment);
  std::string reply(999, ' ');
  reply.resize(co_await stream.async_read_some(asio::buffer(reply), use_awaitable));
  if (!reply.ends_with("OK")) throw std::runtime_error("not a whole reply");
  co_return reply;
}

TEST(Sim, TimersFireInOrderOfTimeAndThenOfWaiting) {
  std::string order;
  const auto result = Harness([&](Environment& environment) -> Answer {
                        order.clear();
                        Timer late(environment, 2h);
                        Timer early(environment, 1s);
                        Timer moved(environment, 1s);
                        late.async_wait([&](error_code) { order += 'c'; });
                        early.async_wait([&](error_code) { order += 'a'; });
                        early.async_wait([&](error_code) { order += 'b'; });
                        moved.async_wait([&](error_code error) {
                          order += error == asio::error::operation_aborted ? 'x' : '!';
                        });
                        EXPECT_EQ(moved.expires_after(3h), 1U);
                        co_await moved.async_wait(use_awaitable);
                        co_return co_await read_one_piece(environment);
                      }).run();
  EXPECT_EQ(order, "xabc");
  EXPECT_EQ(result.simulated_time, 3h);
}

TEST(Sim, AReadRacedAgainstATimerCancelsTheLoser) {
  using asio::experimental::awaitable_operators::operator||;
  Harness harness([](Environment& environment) -> Answer {
    auto stream = co_await send_ping(environment);
    Timer timer(environment, 3s);
    std::array<char, 999> buffer{};
    const auto winner = co_await (stream.async_read_some(asio::buffer(buffer), use_awaitable) ||
                                  timer.async_wait(use_awaitable));
    if (winner.index() == 1) throw std::runtime_error("timed out");
    co_return "";
  });
  EXPECT_EQ(harness.run().simulated_time, 0s);
  EXPECT_EQ(harness.run({{.on = "docker.ping", .fault = "delay_reply", .with = {{"by", 2999ms}}}})
                .simulated_time,
            2999ms);
  EXPECT_EQ(harness.run(stalled).simulated_time, 3s);
}

TEST(Sim, CallbacksAndCancellationSlotsWork) {
  struct State {
    explicit State(Environment& environment) : stream(environment), timer(environment, 5s) {}
    Stream stream;
    Timer timer;
    asio::cancellation_signal cancel;
    std::string reply;
  };
  Harness harness(from_callbacks([](Environment& environment, const Finish& finish) {
    const auto state = std::make_shared<State>(environment);
    state->timer.async_wait([state](error_code error) {
      if (!error) state->cancel.emit(asio::cancellation_type::terminal);
    });
    state->stream.async_connect("docker", [=](error_code) {
      asio::async_write(state->stream, asio::buffer(ping), [](error_code, std::size_t) {});
      asio::async_read_until(
          state->stream, asio::dynamic_buffer(state->reply), "\r\n\r\nOK",
          asio::bind_cancellation_slot(state->cancel.slot(), [=](error_code error, std::size_t) {
            if (error) throw boost::system::system_error(error);
            finish(nullptr, state->reply);
          }));
    });
  }));
  EXPECT_TRUE(holds(harness.check()));
  EXPECT_EQ(harness.run(stalled).simulated_time, 5s);
}

TEST(Sim, EachPieceArrivesOnItsOwn) {
  EXPECT_TRUE(
      breaks(Harness(read_one_piece).run({{.on = "docker.ping", .fault = "rechunk"}}), "recovers"));
}

TEST(Sim, AHangNamesWhatWasAwaitedAndFreesTheClient) {
  const auto token = std::make_shared<int>();
  Harness harness([&](Environment& environment) -> Answer {
    const std::vector held{token};
    co_return co_await read_one_piece(environment);
  });
  EXPECT_THAT(harness.run(stalled).text,
              HasSubstr("bounded_time: the client hangs, waiting for the reply to docker.ping"));
  EXPECT_EQ(token.use_count(), 1);
}

TEST(Sim, ARealTimerThatGuardsAReadIsInconclusiveAndNoHang) {
  Harness harness([](Environment& environment) -> Answer {
    asio::steady_timer deadline(environment.get_executor(), 1h);
    deadline.async_wait([](error_code) {});
    co_return co_await read_one_piece(environment);
  });
  const auto result = harness.run(stalled);
  EXPECT_EQ(result.verdict, Verdict::inconclusive) << result;
  EXPECT_THAT(result.text, HasSubstr("such as a real timer"));
}

TEST(Sim, AnErrorOfMisfiresOwnIsNeverTheClientsLoudFailure) {
  Harness harness([](Environment& environment) -> Answer {
    try {
      co_return co_await read_one_piece(environment);
    } catch (const std::exception&) {
    }
    Stream again(environment);
    co_await again.async_connect("dokcer", use_awaitable);
    co_return "";
  });
  EXPECT_THAT([&] { harness.run({{.on = "docker.ping", .fault = "drop_request"}}); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("did you mean \"docker\"")));
}

TEST(Sim, ALoopThatTakesNoTimeEndsByTheStepBudget) {
  const auto result = Harness([](Environment& environment) -> Answer {
                        const auto stream = co_await send_ping(environment);
                        for (;;) co_await asio::post(environment.get_executor(), use_awaitable);
                      }).run();
  EXPECT_THAT(result.text, HasSubstr("bounded_time: the client had not ended after 2000"));
}

TEST(Sim, WaitingOnARealTimerIsInconclusiveAndNoHang) {
  const auto result = Harness([](Environment& environment) -> Answer {
                        const auto stream = co_await send_ping(environment);
                        asio::steady_timer timer(environment.get_executor(), 1h);
                        co_await timer.async_wait(use_awaitable);
                        co_return "";
                      }).run();
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
}

}  // namespace
}  // namespace misfire
