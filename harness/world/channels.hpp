// The channels of one SSH connection, which are served side by side.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "harness/codec/channel_codec.hpp"

namespace misfire {

class Reply;
class Session;

class Channels final : public SshConnection {
 public:
  explicit Channels(Session& session) : session_(session) {}

  // Takes the whole events from `input`.
  void receive(std::string& input);
  void adopt(ChannelId channel, std::shared_ptr<Reply> exchange);
  // A client need not wait for its command to start, so its input is kept until a fake takes it.
  void pass_input(ChannelId id);
  // With those that are nested in them.
  std::vector<std::shared_ptr<Reply>> exchanges() const;
  // The connection has closed.
  void release();

  void send(std::string events) override;
  void forget(ChannelId channel) override;
  void sever(Close how) override;
  void fall_silent() override;
  bool is_silent() const override { return is_silent_; }

 private:
  struct Channel {
    Request request;
    std::shared_ptr<Reply> exchange;
    std::string input;
    bool input_ended = false;
  };

  void take(const SshEvent& event);
  void take(const SshEvent& event, Channel& channel);
  void start(const SshEvent& event, Channel& channel, std::string kind);
  void damage_all();

  Session& session_;
  std::string host_;
  std::string user_;
  std::map<ChannelId, Channel> channels_;
  bool open_ = true;
  bool is_silent_ = false;
};

}  // namespace misfire
