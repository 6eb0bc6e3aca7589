// The server's end of one session channel: what the client sends on it becomes events, and the
// world's events wait here until flow control lets them out.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "harness/clients/ssh/libssh.hpp"
#include "harness/codec/ssh_events.hpp"

namespace misfire {

using SshMessage = std::unique_ptr<ssh_message_struct, void (*)(ssh_message)>;

class SshChannel {
 public:
  using Listener = std::function<void(const SshEvent&)>;

  // The session owns `channel`, and must outlive this.
  SshChannel(ssh_channel channel, ChannelId id, Listener listener);
  SshChannel(const SshChannel&) = delete;
  SshChannel& operator=(const SshChannel&) = delete;
  ~SshChannel();

  ChannelId id() const { return id_; }
  bool is(ssh_channel channel) const { return channel == channel_; }
  // Either side has closed it.
  bool is_over() const { return is_over_; }

  void take_request(SshMessage request);
  void queue(const SshEvent& event) { waiting_.emplace_back(event.kind, event.bytes); }
  // Not to be called from inside libssh.
  void send_what_fits();

 private:
  void tell(SshEvent::Kind kind, std::string_view bytes = {}) { listener_({kind, id_, bytes}); }
  void start(SshMessage request, SshEvent::Kind kind, const char* text);
  bool set_up(ssh_message request);
  bool send_data(const std::string& bytes, bool is_error_output);
  void send_control(SshEvent::Kind kind, const std::string& bytes);

  ssh_channel channel_;
  ChannelId id_;
  Listener listener_;
  ssh_channel_callbacks_struct callbacks_{};
  SshMessage unanswered_start_{nullptr, libssh().message_free};
  std::deque<std::pair<SshEvent::Kind, std::string>> waiting_;
  std::size_t front_sent_ = 0;
  bool has_started_ = false;
  bool is_over_ = false;
};

}  // namespace misfire
