#include <fmt/format.h>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "harness/base/strings.hpp"
#include "scenarios/clients/transport.hpp"

namespace misfire::clients {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

Task<void> pause(Environment& environment, Duration delay) {
  Timer timer(environment, delay);
  co_await timer.async_wait(asio::use_awaitable);
}

Deadline::Deadline(Environment& environment, Stream& stream, Duration limit)
    : timer_(environment, limit) {
  timer_.async_wait([this, &stream](error_code cancelled) {
    if (cancelled) return;
    passed_ = true;
    stream.close();
  });
}

TransportError Deadline::explain(const error_code& error) const {
  if (passed_) return {TransportError::Kind::timed_out, "timed out"};
  return {TransportError::Kind::broken, "connection broken: " + error.message()};
}

Task<void> connect(Stream& stream, std::string provider) {
  error_code error;
  co_await stream.async_connect(std::move(provider),
                                asio::redirect_error(asio::use_awaitable, error));
  if (error)
    throw TransportError(TransportError::Kind::not_sent, "cannot connect: " + error.message());
}

Task<HttpReply> HttpConnection::send(const HttpRequest& request) {
  if (!stream_.is_open()) co_await connect(stream_, provider_);
  const Deadline deadline(environment_, stream_, request.timeout);
  error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  const auto wire =
      fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}Content-Length: {}\r\n\r\n{}", request.method,
                  request.target, provider_,
                  request.body.starts_with('{') ? "Content-Type: application/json\r\n" : "",
                  request.body.size(), request.body);
  co_await asio::async_write(stream_, asio::buffer(wire), token);

  boost::beast::flat_buffer buffer;
  buffer.reserve(4096);
  http::response_parser<http::string_body> parser;
  if (!error) co_await http::async_read(stream_, buffer, parser, token);
  if (error || !parser.keep_alive()) stream_.close();
  if (error) throw deadline.explain(error);
  auto& response = parser.get();
  const auto wait = wait_asked_by(response[http::field::retry_after]);
  co_return HttpReply{static_cast<int>(response.result_int()), std::move(response.body()), wait};
}

Duration wait_asked_by(std::string_view retry_after) {
  return std::chrono::seconds(retry_after.empty() ? 0 : parse_integer(retry_after).value_or(60));
}

}  // namespace misfire::clients
