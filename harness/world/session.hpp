// The server's end of one connection: it reads requests and serves them one at a time.
#pragma once

#include <memory>
#include <string>

#include "harness/codec/codec.hpp"
#include "harness/codec/http.hpp"
#include "harness/sim/link.hpp"

namespace misfire {

class Reply;
class Server;

class Session final : public LinkEnd,
                      public Connection,
                      public std::enable_shared_from_this<Session> {
 public:
  Session(Server& server, std::shared_ptr<Link> link, std::size_t connection);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  Server& server() { return server_; }
  std::size_t connection() const { return connection_; }
  std::size_t count_request() { return ++requests_; }
  const std::shared_ptr<Reply>& exchange() const { return exchange_; }

  Duration last_traffic() const { return last_traffic_; }
  bool signal_client(int signal) { return link_->signal_client(signal); }

  bool secure() const { return secure_; }
  void stall_handshake() { stalls_handshake_ = true; }
  bool is_in_stalled_handshake() const { return secure_ && stalls_handshake_; }
  void adopt(std::shared_ptr<Reply> exchange) { exchange_ = std::move(exchange); }
  void send(std::string bytes) override;
  void reply_ended(Next next) override;
  void close(Close how) override;

  bool begin_tls() override;
  void receive(std::string_view bytes) override;
  void peer_closed(Close how) override;

 private:
  void read_input();
  void dispatch(Request request);
  void turn_away(int status, std::string_view message, bool head_only = false);
  void answer_and_close(Response response, bool head_only);
  void note_traffic(std::size_t bytes);
  void release_exchange();

  Server& server_;
  std::shared_ptr<Link> link_;
  std::size_t connection_;
  std::size_t requests_ = 0;
  Duration last_traffic_{};
  std::string input_;
  bool input_ended_ = false;
  bool secure_ = false;
  bool stalls_handshake_ = false;
  RequestParser parser_;
  std::shared_ptr<Reply> exchange_;
  Scheduler::Ticket timer_;  // Closes a connection that is idle, or whose peer should have closed.
};

}  // namespace misfire
