// The requests of one HTTP/2 connection, which are served side by side.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "harness/codec/http2_codec.hpp"

namespace misfire {

class Reply;
class Session;

class Streams final : public SharedConnection {
 public:
  explicit Streams(Session& session) : session_(session) {}

  // Taking input throws HttpError for a client that breaks the protocol or a limit.
  void receive(std::string_view bytes);
  std::optional<Http2Connection::Arrival> next_request();
  void end_input();

  void adopt(StreamId stream, std::shared_ptr<Reply> exchange);
  std::vector<std::shared_ptr<Reply>> exchanges() const;
  // For a request that reaches no fake.
  void answer(StreamId stream, Response response, bool head_only);
  // Tells the client what it did wrong, and closes.
  void abort(std::string_view reason);
  // The connection has closed.
  void release();

  Http2Connection& protocol() override { return protocol_; }
  void transmit() override;
  void sever(Close how) override;

 private:
  void watch_idleness();

  Session& session_;
  Http2Connection protocol_;
  std::map<StreamId, std::shared_ptr<Reply>> exchanges_;
  bool open_ = true;
  bool input_ended_ = false;
  std::optional<Scheduler::Ticket> idle_timer_;
};

}  // namespace misfire
