// The exchange that a fake is given. It notes the shape of the reply as the fake makes it, and
// hands each piece to the fault pipeline, which ends in the codec.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "harness/codec/channel_codec.hpp"
#include "harness/codec/http1_codec.hpp"
#include "harness/codec/http2_codec.hpp"
#include "harness/faults/pipeline.hpp"

namespace misfire {

class Server;
class Session;

class Reply final : public Exchange {
 public:
  // Records the call, and lets it through the planned faults to the fake. Over HTTP/1.x, `stream`
  // is 0, and over SSH it is the channel.
  static void begin(Session& session, StreamId stream, Request request, Route route,
                    Reply* outer = nullptr);

  Reply(Session& session, StreamId stream, Request request, Reply* outer);

  const Call& call() const { return pipeline_.call(); }
  // From the session.
  bool takes_input() const { return upgraded_; }
  const std::vector<std::shared_ptr<Reply>>& nested() const { return nested_; }
  void take_input(std::string& input);
  void end_input();
  void note_close();
  void detach();
  // A fault is about to close the connection.
  void lose_connection();

  const Request& request() const override { return request_; }
  WorldView& world() override;
  bool connected() const override { return session_ != nullptr; }
  Duration gone_since() const override { return gone_since_; }
  bool delivered() const override { return call().delivered; }
  bool damaged() const override { return call().damaged; }

  void on_gone(std::function<void()> handler) override;
  void reply(Response response, Framing framing) override;
  void open(Response head, Framing framing) override;
  void send(std::string frame, bool text) override;
  void finish(std::string final_record, bool text) override;
  void linger(Duration time) override;
  void set_close(std::string payload) override { http1_.set_close(std::move(payload)); }
  void set_error_frame(std::function<std::string(std::string_view)> encode) override;
  void declare_sized_frames() override { pipeline_.call().shape.sized_frames = true; }
  void drop(Cause cause) override;
  void reset() override;
  void observe(Source source, std::string text, bool is_final) override;

  void on_input(InputHandler handler) override;
  void on_input_end(std::function<void()> handler) override;
  bool await_upgrade(std::function<void()> over) override;
  void nest(Request request, Route route) override;

  CommandStart start_command(bool endless) override;
  CommandSink filter(const CommandPath& path, CommandSink sink) override;
  ExitStatus report(ExitStatus truth) override;
  std::size_t admit_input(std::size_t offered) override;
  void restart_service(const Restart& restart) override;

 private:
  Codec& own_codec();
  void adopt(std::shared_ptr<Reply> inner);
  void serve();
  void fail(int status, std::string_view message);
  void emit(Piece piece);
  bool has_room();

  Session* session_;
  Server& server_;
  Request request_;
  ExchangePtr outer_;  // Owns the codec that a nested reply writes to.
  Http1Codec http1_;
  std::unique_ptr<Http2Codec> http2_;
  std::unique_ptr<ChannelCodec> channel_;
  Codec& codec_;  // One of those three.
  Pipeline pipeline_;
  std::function<void(const ExchangePtr&)> serve_;
  Duration gone_since_ = Duration::max();
  bool opened_ = false;
  bool finished_ = false;
  bool upgraded_ = false;
  InputHandler on_input_;
  std::function<void()> on_input_end_;
  std::function<void()> on_gone_;
  std::vector<std::shared_ptr<Reply>> nested_;
};

}  // namespace misfire
