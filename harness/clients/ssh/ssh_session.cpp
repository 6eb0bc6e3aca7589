#include "harness/clients/ssh/ssh_session.hpp"

#include <algorithm>
#include <list>

#include "harness/clients/ssh/channel.hpp"
#include "harness/clients/ssh/transport.hpp"

namespace misfire {

class SshSession::State {
 public:
  State() { work(); }

  std::string decrypt(std::string_view bytes) {
    if (is_silent) return {};
    // libssh loses the reason for a failed key exchange if it comes in one read with the version.
    if (const auto end = bytes.find('\n'); !has_version_ && end != std::string_view::npos) {
      has_version_ = true;
      const auto first = decrypt(bytes.substr(0, end + 1));
      return first + decrypt(bytes.substr(end + 1));
    }
    while (!transport.is_over() && (!bytes.empty() || transport.has_unread_input())) {
      transport.offer(bytes);
      work();
    }
    // Only now, or libssh would read more while it writes.
    send_what_fits();
    return std::exchange(events_, {});
  }

  void encrypt(std::string_view events) {
    while (const auto event = SshEvent::take(events)) {
      is_silent = is_silent || event->kind == SshEvent::Kind::silence;
      const auto channel = std::ranges::find(channels_, event->channel, &SshChannel::id);
      if (channel != channels_.end()) channel->queue(*event);
    }
    send_what_fits();
  }

  SshTransport transport;
  std::string failure;
  bool has_signed_in = false;
  bool is_silent = false;

 private:
  // sshd's MaxSessions.
  static constexpr std::size_t most_channels = 10;

  void work() {
    if (!has_keys_) exchange_keys();
    if (has_keys_) take_messages();
    transport.collect_output();
  }

  void exchange_keys() {
    const int result = libssh().handle_key_exchange(transport.session());
    has_keys_ = result == SSH_OK;
    if (result != SSH_ERROR) return;
    // Other errors are a client that has hung up, or a probe of the port.
    const std::string_view reason = libssh().get_error(transport.session());
    if (reason.starts_with("kex error")) failure = reason.substr(0, reason.find(", client ["));
  }

  void take_messages() {
    while (auto* message = libssh().message_get(transport.session()))
      take(SshMessage(message, libssh().message_free));
  }

  void take(SshMessage message) {
    const int type = libssh().message_type(message.get());
    if (type == SSH_REQUEST_AUTH) return sign_in(message.get());
    if (type == SSH_REQUEST_CHANNEL_OPEN) return open_channel(message.get());
    if (type == SSH_REQUEST_CHANNEL) {
      auto* const wanted = libssh().message_channel_request_channel(message.get());
      const auto channel =
          std::ranges::find_if(channels_, [&](auto& one) { return one.is(wanted); });
      if (channel != channels_.end()) channel->take_request(std::move(message));
      return;
    }
    if (type == SSH_REQUEST_GLOBAL) add({SshEvent::Kind::unmodelled, 0, "SSH port forwarding"});
    // This accepts a request for a service, and refuses any other.
    libssh().message_reply_default(message.get());
  }

  void sign_in(ssh_message request) {
    // The client asks whether a key would do before it signs with it.
    const bool only_asks =
        libssh().message_subtype(request) == SSH_AUTH_METHOD_PUBLICKEY &&
        libssh().message_auth_publickey_state(request) == SSH_PUBLICKEY_STATE_NONE;
    if (only_asks) {
      libssh().message_auth_reply_pk_ok_simple(request);
      return;
    }
    const char* user = libssh().message_auth_user(request);
    add({SshEvent::Kind::user, 0, user == nullptr ? "" : user});
    has_signed_in = true;
    libssh().message_auth_reply_success(request, /*partial=*/0);
  }

  void open_channel(ssh_message request) {
    const int type = libssh().message_subtype(request);
    if (type != SSH_CHANNEL_SESSION) {
      add({SshEvent::Kind::unmodelled, 0,
           type == SSH_CHANNEL_DIRECT_TCPIP ? "SSH port forwarding, or a jump to another host"
                                            : "an SSH channel that is not a session"});
    }
    const auto open = std::ranges::count(channels_, false, &SshChannel::is_over);
    auto* const channel = type == SSH_CHANNEL_SESSION && std::cmp_less(open, most_channels)
                              ? libssh().message_channel_request_open_reply_accept(request)
                              : nullptr;
    if (channel == nullptr) {
      libssh().message_reply_default(request);
      return;
    }
    channels_.emplace_back(channel, ++last_channel_, [this](const SshEvent& event) {
      // libssh queues requests, but hands over data at once. This keeps them in the client's order.
      if (event.kind >= SshEvent::Kind::signal) take_messages();
      add(event);
    });
  }

  void add(const SshEvent& event) { events_ += event.encoded(); }

  void send_what_fits() {
    if (transport.is_over()) return;
    for (auto& channel : channels_) channel.send_what_fits();
    channels_.remove_if(std::mem_fn(&SshChannel::is_over));
    transport.collect_output();
  }

  std::string events_;
  std::list<SshChannel> channels_;
  ChannelId last_channel_ = 0;
  bool has_version_ = false;
  bool has_keys_ = false;
};

SshSession::SshSession() : state_(std::make_unique<State>()) {}
SshSession::~SshSession() = default;

std::string SshSession::decrypt(std::string_view bytes) {
  return state_->decrypt(bytes);
}

void SshSession::encrypt(std::string_view events) {
  state_->encrypt(events);
}

std::string SshSession::take_output() {
  return state_->transport.take_output();
}

bool SshSession::has_signed_in() const {
  return state_->has_signed_in;
}

bool SshSession::is_silent() const {
  return state_->is_silent;
}

bool SshSession::input_ended() const {
  return state_->transport.is_over();
}

const std::string& SshSession::failure() const {
  return state_->failure;
}

}  // namespace misfire
