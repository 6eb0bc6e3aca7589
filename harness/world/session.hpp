// The server's end of one connection: it reads requests and serves them one at a time, or hands
// them to its `Streams` or `Channels` if the client starts with the preface of HTTP/2 or SSH.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/codec/codec.hpp"
#include "harness/codec/http.hpp"
#include "harness/sim/link.hpp"
#include "harness/world/channels.hpp"
#include "harness/world/streams.hpp"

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
  std::vector<std::shared_ptr<Reply>> exchanges() const;
  Streams& streams() { return *streams_; }
  Channels& channels() { return *channels_; }
  bool is_ssh() const { return channels_ != nullptr; }

  Duration last_traffic() const { return last_traffic_; }
  bool signal_client(int signal) { return link_->signal_client(signal); }

  bool secure() const { return secure_; }
  void stall_handshake() { stalls_handshake_ = true; }
  bool is_in_stalled_handshake() const { return secure_ && stalls_handshake_; }
  void adopt(StreamId stream, std::shared_ptr<Reply> exchange);
  void send(std::string bytes) override;
  void reply_ended(Next next) override;
  void close(Close how) override;
  // Closes it because of a fault.
  void break_off();

  bool begin_tls() override;
  void receive(std::string_view bytes) override;
  void peer_closed(Close how) override;

 private:
  void read_input();
  bool knows_protocol();
  void read_request();
  void dispatch(StreamId stream, Request request);
  void turn_away(int status, std::string_view message);
  void answer_and_close(Response response, bool head_only);
  void note_traffic(std::string_view bytes);
  void send_joined();
  void release_exchange();

  Server& server_;
  std::shared_ptr<Link> link_;
  std::size_t connection_;
  std::size_t requests_ = 0;
  Duration last_traffic_{};
  std::string input_;
  std::string joined_;  // Pieces that will be sent as one.
  bool input_ended_ = false;
  bool secure_ = false;
  bool stalls_handshake_ = false;
  RequestParser parser_;
  std::shared_ptr<Reply> exchange_;
  bool knows_protocol_ = false;
  std::unique_ptr<Streams> streams_;
  std::unique_ptr<Channels> channels_;
  Scheduler::Ticket timer_;  // Closes a connection that is idle, or whose peer should have closed.
};

}  // namespace misfire
