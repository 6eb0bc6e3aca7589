#include "fakes/modal/grpc.hpp"

#include <fmt/format.h>

#include "fakes/kit/rpc_frame.hpp"

namespace misfire::grpc {
namespace {

// The codec sends what comes after this mark as trailers.
Response head_with_trailers() {
  return {200, {{"content-type", "application/grpc"}, {":trailers", ""}}};
}

std::string with_prefix(const protobuf::Writer& message) {
  return RpcFrame{0, message.wire()}.wire();
}

// Clients limit the size of trailers.
std::string escaped(std::string_view message) {
  std::string text;
  for (const char letter : message.substr(0, 1000)) {
    const bool plain = letter >= ' ' && letter <= '~' && letter != '%';
    text +=
        plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return text.ends_with(' ') ? text.substr(0, text.size() - 1) + "%20" : text;
}

}  // namespace

std::vector<std::string_view> messages_in(const Request& request) {
  std::vector<std::string_view> messages;
  std::string_view rest = request.body;
  do {
    const auto frame = RpcFrame::take(rest);
    if (!frame) throw HttpError(400, "the request ends inside a gRPC message");
    if (frame->flags != 0) throw NotModelled("a compressed gRPC message");
    if (messages.size() == message_count_limit) {
      throw NotModelled(
          fmt::format("a gRPC request over the limit of {} messages", message_count_limit));
    }
    messages.push_back(frame->message);
  } while (!rest.empty());
  return messages;
}

void reply(Exchange& exchange, const protobuf::Writer& message) {
  auto response = head_with_trailers();
  response.headers.emplace_back("grpc-status", "0");
  response.body = with_prefix(message);
  exchange.reply(std::move(response));
}

void refuse(Exchange& exchange, const Error& error) {
  exchange.reply({200,
                  {{"content-type", "application/grpc"},
                   {"grpc-status", std::to_string(static_cast<int>(error.code()))},
                   {"grpc-message", escaped(error.what())}}});
}

void open_stream(Exchange& exchange) {
  exchange.set_error_frame([](std::string_view message) {
    return fmt::format("grpc-status: {}\r\ngrpc-message: {}\r\n",
                       static_cast<int>(Code::unavailable), escaped(message));
  });
  exchange.declare_sized_frames();
  exchange.open(head_with_trailers(), Framing::chunked);
}

void send(Exchange& exchange, const protobuf::Writer& message) {
  exchange.send(with_prefix(message));
}

void finish(Exchange& exchange) {
  exchange.finish("grpc-status: 0\r\n");
}

}  // namespace misfire::grpc
