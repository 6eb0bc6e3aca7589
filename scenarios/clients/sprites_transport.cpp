#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "harness/base/strings.hpp"
#include "scenarios/clients/transport.hpp"

namespace misfire::clients {

namespace asio = boost::asio;
namespace websocket = boost::beast::websocket;

Task<ExecResult> sprites_exec(Environment& environment, const std::vector<std::string>& argv) {
  std::string target = "/v1/sprites/main/exec?stdin=false";
  for (const auto& word : argv)
    target += "&cmd=" + boost::urls::encode(word, boost::urls::unreserved_chars);

  websocket::stream<Stream, /*deflateSupported=*/false> socket(environment);
  co_await connect(socket.next_layer(), "vm");
  const Deadline deadline(environment, socket.next_layer(), std::chrono::minutes(2));
  boost::system::error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  websocket::response_type answer;
  co_await socket.async_handshake(answer, "vm", target, token);
  if (error == websocket::error::upgrade_declined) {
    const auto wait = wait_asked_by(answer["Retry-After"]);
    const HttpReply refusal{static_cast<int>(answer.result_int()), answer.body(), wait};
    if (!refusal.transient_error()) throw std::runtime_error(refusal.describe());
    co_await pause(environment, wait);
    throw TransportError(TransportError::Kind::broken, refusal.describe());
  }

  ExecResult result;
  boost::beast::flat_buffer buffer;
  while (!error) {
    buffer.clear();
    co_await socket.async_read(buffer, token);
    const std::string_view message(static_cast<const char*>(buffer.data().data()), buffer.size());
    if (error || message.empty()) continue;
    if (message[0] == 1) result.out += message.substr(1);
    if (message[0] == 2) result.err += message.substr(1);
    if (message[0] == 3) {
      result.exit = message.size() > 1 ? static_cast<unsigned char>(message[1]) : 0;
      co_return result;
    }
  }
  if (error != websocket::error::closed) throw deadline.explain(error);
  co_return result;
}

}  // namespace misfire::clients
