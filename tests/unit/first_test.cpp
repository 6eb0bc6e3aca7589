// The three kinds of first test, as docs/cpp.md shows them. It uses the public headers alone.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "misfire/gtest.hpp"
#include "misfire/rapidcheck.hpp"

namespace asio = boost::asio;

// Your client. This one runs a command, and fails loudly unless it has seen it complete.
asio::awaitable<std::string> migrate(misfire::Environment& environment) {
  const std::string request =
      "POST /process HTTP/1.0\r\nContent-Length: 49\r\n\r\n"
      R"({"command": "./migrate","waitForCompletion":true})";
  misfire::Stream stream(environment);
  misfire::Timer deadline(environment, std::chrono::minutes(1));
  deadline.async_wait([&](boost::system::error_code cancelled) {
    if (!cancelled) stream.close();
  });
  co_await stream.async_connect("sandbox", asio::use_awaitable);
  co_await asio::async_write(stream, asio::buffer(request), asio::use_awaitable);
  std::string reply;
  boost::system::error_code end;
  co_await asio::async_read(stream, asio::dynamic_buffer(reply),
                            asio::redirect_error(asio::use_awaitable, end));
  if (reply.find(R"("status":"completed")") == std::string::npos) throw std::runtime_error(reply);
  co_return "migrated";
}

TEST(Migrate, RunsOnceWhenTheReplyIsLost) {
  misfire::Harness harness(migrate);
  EXPECT_TRUE(misfire::holds(harness.run({{.on = "sandbox.exec", .fault = "lose_reply"}})));
}

TEST(Migrate, HoldsUnderEveryPairOfFaults) {
  EXPECT_TRUE(misfire::holds(misfire::Harness(migrate).check({.depth = 2})));
}

RC_GTEST_PROP(Migrate, HoldsUnderRandomPlans, ()) {
  misfire::Harness harness(migrate);
  misfire::require(harness.run(misfire::draw_plan(harness)));
}
