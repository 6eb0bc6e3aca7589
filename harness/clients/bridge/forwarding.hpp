// One request on its way to a real server, and the reply on its way into the request's exchange.
#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string>

#include "harness/clients/system/descriptor.hpp"
#include "harness/codec/http_client.hpp"
#include "harness/codec/websocket.hpp"
#include "harness/provider/exchange.hpp"
#include "harness/provider/real_servers.hpp"
#include "harness/sim/scheduler.hpp"

namespace misfire {

class Forwarding : public std::enable_shared_from_this<Forwarding> {
 public:
  // What the server sends within `gathering` is taken together, so that the pieces of a reply do
  // not depend on how its writes and our reads happened to meet.
  Forwarding(WorldView& world, Duration gathering, Descriptor socket, const Request& request,
             ReplyWatcher watcher);

  // Null for a request of misfire's own.
  void start(std::string request, ExchangePtr exchange);
  // The run is over, and so a stream is too. Any other reply now goes to the watcher alone.
  void leave_the_world();

  const std::string& request_line() const { return request_line_; }
  bool open() const { return static_cast<bool>(socket_); }
  pollfd descriptor() const;
  // Returns whether anything moved.
  bool pump();
  // How often the server has been given something to notice, since the last call.
  std::size_t take_deliveries() { return std::exchange(deliveries_, 0); }
  // For a server that runs only when it is told to. `wake` is called for each of those.
  void on_delivery(std::function<void()> wake) { wake_ = std::move(wake); }
  void acknowledge() const;

 private:
  void note_delivery();
  void later(void (Forwarding::*action)());
  void write(std::string_view bytes);
  bool flush();
  void end_output();
  void digest();
  void take_body();
  void take_messages();
  void open_stream();
  void note_loss(std::string_view what);
  void stop_waiting_for_the_rest();
  void end(bool whole);
  void on_client_gone();
  void break_off();
  void close();
  bool is_awaited() const { return watcher_.on_head && (!streaming_ || is_own_); }

  WorldView& world_;
  Duration gathering_;
  Descriptor socket_;
  std::string request_line_;
  ReplyWatcher watcher_;
  ExchangePtr exchange_;
  ResponseParser parser_;
  websocket::Decoder decoder_{websocket::Sender::server};
  std::optional<Response> reply_;
  std::string outbox_;
  std::string inbox_;
  std::size_t deliveries_ = 0;
  std::function<void()> wake_;
  bool streaming_ = false;
  bool output_ends_ = false;
  bool input_ended_ = false;
  bool was_reset_ = false;
  std::optional<Scheduler::Ticket> patience_;  // For the rest of a body whose length is known.
  bool is_slow_ = false;
  bool digest_is_due_ = false;
  bool is_own_ = false;
  bool in_the_world_ = true;
};

}  // namespace misfire
