#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <misfire/gtest.hpp>

namespace asio = boost::asio;

asio::awaitable<std::string> retrying_client(misfire::Environment& environment) {
  const std::string request =
      "POST /process HTTP/1.0\r\nContent-Length: 17\r\n\r\n{\"command\":\"./x\"}";
  std::string reply(1, ' ');
  for (boost::system::error_code error = asio::error::eof; error;) {
    misfire::Stream stream(environment);
    co_await stream.async_connect("sandbox", asio::use_awaitable);
    co_await asio::async_write(stream, asio::buffer(request), asio::use_awaitable);
    co_await stream.async_read_some(asio::buffer(reply),
                                    asio::redirect_error(asio::use_awaitable, error));
  }
  co_return "done";
}

TEST(Outside, FindsTheDuplicateExec) {
  EXPECT_TRUE(misfire::breaks(misfire::Harness(retrying_client).check(), "at_most_once"));
}
