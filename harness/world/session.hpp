// The server's end of one connection: it reads requests and serves them one at a time.
#pragma once

#include <memory>
#include <string>

#include "harness/service/provider.hpp"
#include "harness/sim/link.hpp"

namespace misfire {

class Server;

class Session final : public LinkEnd, public std::enable_shared_from_this<Session> {
 public:
  Session(Server& server, std::shared_ptr<Link> link, std::size_t connection);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  Server& server() { return server_; }
  std::size_t connection() const { return connection_; }
  std::size_t count_request() { return ++requests_; }
  const ExchangePtr& exchange() const { return exchange_; }

  void adopt(ExchangePtr exchange) { exchange_ = std::move(exchange); }
  void send(std::string bytes);
  void exchange_ended(bool reusable);
  void close(Close how);

  void receive(std::string_view bytes) override;
  void peer_closed(Close how) override;

 private:
  void read_input();
  void dispatch(Request request);
  void turn_away(int status, std::string_view message);
  void release_exchange();

  Server& server_;
  std::shared_ptr<Link> link_;
  std::size_t connection_;
  std::size_t requests_ = 0;
  std::string input_;
  bool input_ended_ = false;
  RequestParser parser_;
  ExchangePtr exchange_;
  Scheduler::Ticket idle_timer_;
};

}  // namespace misfire
