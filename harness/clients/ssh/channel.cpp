#include "harness/clients/ssh/channel.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

SshChannel& channel_behind(void* pointer) {
  return *static_cast<SshChannel*>(pointer);
}

// Those that Debian's sshd takes. It drops any other.
bool is_accepted_variable(std::string_view name) {
  return name == "LANG" || name.starts_with("LC_");
}

}  // namespace

SshChannel::SshChannel(ssh_channel channel, ChannelId id, Listener listener)
    : channel_(channel), id_(id), listener_(std::move(listener)) {
  using Kind = SshEvent::Kind;
  callbacks_.size = sizeof callbacks_;
  callbacks_.userdata = this;
  callbacks_.channel_data_function = [](ssh_session, ssh_channel, void* bytes, std::uint32_t size,
                                        int is_error_output, void* self) {
    if (is_error_output == 0)
      channel_behind(self).tell(Kind::data, {static_cast<char*>(bytes), size});
    return static_cast<int>(size);
  };
  callbacks_.channel_eof_function = [](ssh_session, ssh_channel, void* self) {
    channel_behind(self).tell(Kind::end_of_data);
  };
  callbacks_.channel_close_function = [](ssh_session, ssh_channel, void* self) {
    channel_behind(self).tell(Kind::close);
    channel_behind(self).is_over_ = true;
  };
  callbacks_.channel_signal_function = [](ssh_session, ssh_channel, const char* name, void* self) {
    channel_behind(self).tell(Kind::signal, name);
  };
  callbacks_.channel_auth_agent_req_function = [](ssh_session, ssh_channel, void* self) {
    channel_behind(self).tell(Kind::unmodelled, "SSH agent forwarding");
  };
  libssh().set_channel_callbacks(channel_, &callbacks_);
}

SshChannel::~SshChannel() {
  libssh().remove_channel_callbacks(channel_, &callbacks_);
  libssh().channel_free(channel_);
}

void SshChannel::take_request(SshMessage request) {
  using Kind = SshEvent::Kind;
  auto* const asked = request.get();
  const int type = has_started_ ? SSH_CHANNEL_REQUEST_UNKNOWN : libssh().message_subtype(asked);
  if (type == SSH_CHANNEL_REQUEST_SHELL) return start(std::move(request), Kind::shell, "");
  if (type == SSH_CHANNEL_REQUEST_EXEC)
    return start(std::move(request), Kind::exec, libssh().message_channel_request_command(asked));
  if (type == SSH_CHANNEL_REQUEST_SUBSYSTEM)
    return start(std::move(request), Kind::subsystem,
                 libssh().message_channel_request_subsystem(asked));
  if (libssh().message_subtype(asked) == SSH_CHANNEL_REQUEST_WINDOW_CHANGE ||
      (!has_started_ && set_up(asked))) {
    libssh().message_channel_request_reply_success(asked);
  } else {
    libssh().message_reply_default(asked);
  }
}

// The world answers it, since a fault may hold the answer back.
void SshChannel::start(SshMessage request, SshEvent::Kind kind, const char* text) {
  has_started_ = true;
  unanswered_start_ = std::move(request);
  tell(kind, text);
}

bool SshChannel::set_up(ssh_message request) {
  const int type = libssh().message_subtype(request);
  if (type == SSH_CHANNEL_REQUEST_X11) tell(SshEvent::Kind::unmodelled, "SSH X11 forwarding");
  if (type == SSH_CHANNEL_REQUEST_PTY) {
    tell(SshEvent::Kind::terminal, libssh().message_channel_request_pty_term(request));
    return true;
  }
  if (type != SSH_CHANNEL_REQUEST_ENV) return false;
  const std::string_view name = libssh().message_channel_request_env_name(request);
  if (!is_accepted_variable(name)) return false;
  tell(SshEvent::Kind::variable,
       concat({name, "=", libssh().message_channel_request_env_value(request)}));
  return true;
}

void SshChannel::send_what_fits() {
  using Kind = SshEvent::Kind;
  for (; !is_over_ && !waiting_.empty(); waiting_.pop_front()) {
    const auto& [kind, bytes] = waiting_.front();
    if (kind != Kind::data && kind != Kind::error_data) {
      send_control(kind, bytes);
    } else if (!send_data(bytes, kind == Kind::error_data)) {
      return;
    }
  }
}

// Returns whether the last of them has gone.
bool SshChannel::send_data(const std::string& bytes, bool is_error_output) {
  const auto size = std::min<std::size_t>(bytes.size() - front_sent_,  //
                                          libssh().channel_window_size(channel_));
  const auto write = is_error_output ? libssh().channel_write_stderr : libssh().channel_write;
  if (size > 0) front_sent_ += std::max(0, write(channel_, &bytes[front_sent_], size));
  if (front_sent_ < bytes.size()) return false;
  front_sent_ = 0;
  return true;
}

void SshChannel::send_control(SshEvent::Kind kind, const std::string& bytes) {
  using Kind = SshEvent::Kind;
  if (kind == Kind::accept) libssh().message_channel_request_reply_success(unanswered_start_.get());
  if (kind == Kind::refuse) {
    libssh().message_reply_default(unanswered_start_.get());
    has_started_ = false;
  }
  if (kind == Kind::exit_status)
    libssh().channel_request_send_exit_status(channel_, parse_integer(bytes).value_or(0));
  if (kind == Kind::exit_signal)
    libssh().channel_request_send_exit_signal(channel_, bytes.c_str(), /*core=*/0, "", "");
  // Freeing the channel sends its end of data and its close.
  is_over_ = kind == Kind::close;
}

}  // namespace misfire
