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

// Sends one request, and returns what came back. That is nothing if the connection failed.
asio::awaitable<std::string> post(misfire::Environment& environment, std::string body) {
  const auto request = "POST /process HTTP/1.0\r\nContent-Length: " + std::to_string(body.size()) +
                       "\r\n\r\n" + body;
  misfire::Stream stream(environment);
  misfire::Timer deadline(environment, std::chrono::minutes(1));
  deadline.async_wait([&](boost::system::error_code cancelled) {
    if (!cancelled) stream.close();
  });
  std::string reply;
  boost::system::error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  co_await stream.async_connect("sandbox", token);
  co_await asio::async_write(stream, asio::buffer(request), token);
  co_await asio::async_read(stream, asio::dynamic_buffer(reply), token);
  co_return reply;
}

// Your client. It sends `command` until it has seen it succeed, up to three times.
misfire::Client retrying(const std::string& command) {
  return [=](misfire::Environment& environment) -> asio::awaitable<std::string> {
    const auto body = R"({"waitForCompletion": true, "command": ")" + command + "\"}";
    for (int attempt = 0; attempt < 3; ++attempt) {
      const auto reply = co_await post(environment, body);
      if (reply.find(R"("status":"completed")") != std::string::npos) co_return "migrated";
      misfire::Timer pause(environment, std::chrono::seconds(2));
      co_await pause.async_wait(asio::use_awaitable);
    }
    throw std::runtime_error("outcome unknown");
  };
}

const char* const guarded = "test -e /done || { mkdir /began && ./migrate && touch /done; }";

TEST(Migrate, ABlindRetryRunsItTwice) {
  misfire::Harness harness(retrying("./migrate"));
  const auto result = harness.run({{.on = "sandbox.exec", .fault = "lose_reply"}});
  EXPECT_TRUE(misfire::breaks(result, "at_most_once"));
}

TEST(Migrate, AMarkerMakesTheRetrySafe) {
  EXPECT_TRUE(misfire::holds(misfire::Harness(retrying(guarded)).check()));
}

RC_GTEST_PROP(Migrate, RetriesNeverDuplicateExec, ()) {
  misfire::Harness harness(retrying(guarded));
  misfire::require_not_broken(harness.run(misfire::draw_plan(harness)), "at_most_once");
}
