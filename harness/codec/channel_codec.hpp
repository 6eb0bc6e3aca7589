// One reply on a channel of an SSH connection. harness/provider/ssh_channel.hpp has its frames.
#pragma once

#include <vector>

#include "harness/codec/codec.hpp"
#include "harness/codec/ssh_events.hpp"

namespace misfire {

// What the channels of one connection share.
class SshConnection {
 public:
  virtual ~SshConnection() = default;
  virtual void send(std::string events) = 0;
  // The channel's close has been sent.
  virtual void forget(ChannelId channel) = 0;
  // Each of these damages every reply that is on its way.
  virtual void sever(Close how) = 0;
  virtual void fall_silent() = 0;
  virtual bool is_silent() const = 0;
};

class ChannelCodec final : public Codec {
 public:
  ChannelCodec(SshConnection& connection, ChannelId channel)
      : connection_(&connection), channel_(channel) {}

  ChannelId channel() const { return channel_; }
  // The channel has closed.
  void detach() { connection_ = nullptr; }

  bool connected() const override { return connection_ != nullptr; }
  Framing framing_for(Framing wanted) const override { return wanted; }
  void write(Piece piece, const Head& head) override;
  void flush() override;
  void set_piece_size(std::size_t size) override { piece_size_ = size; }
  void drop(Close how) override;
  void fall_silent() override;
  bool is_silent() const override { return connected() && connection_->is_silent(); }
  // `input` holds the channel's `data` and `signal` events.
  void read(std::string& input, Framing framing, bool silent, const InputHandler& handler) override;

 private:
  void write_frame(std::string_view frame);
  void add(SshEvent::Kind kind, std::string_view bytes = {});

  SshConnection* connection_;
  ChannelId channel_;
  std::vector<std::pair<SshEvent::Kind, std::string>> unsent_;
  std::size_t piece_size_ = 0;
  bool was_refused_ = false;
};

}  // namespace misfire
