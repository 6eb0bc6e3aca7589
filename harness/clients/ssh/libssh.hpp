// The functions of libssh that misfire calls, each without its "ssh_". The library is loaded at the
// first SSH connection, because with Kerberos it would add a millisecond to every start of misfire.
#pragma once

// libssh 0.11 would have requests read in callbacks, which cannot leave one unanswered.
#define SSH_SUPPRESS_DEPRECATED
#include <libssh/callbacks.h>
#include <libssh/server.h>

// clang-format off
#define MISFIRE_LIBSSH_FUNCTIONS(each) \
  each(bind_accept_fd) each(bind_free) each(bind_new) each(bind_options_set) \
  each(blocking_flush) each(channel_free) each(channel_request_send_exit_signal) \
  each(channel_request_send_exit_status) each(channel_window_size) each(channel_write) \
  each(channel_write_stderr) each(get_error) each(get_fd) each(get_status) \
  each(handle_key_exchange) each(message_auth_publickey_state) \
  each(message_auth_reply_pk_ok_simple) each(message_auth_reply_success) each(message_auth_user) \
  each(message_channel_request_channel) each(message_channel_request_command) \
  each(message_channel_request_env_name) each(message_channel_request_env_value) \
  each(message_channel_request_open_reply_accept) each(message_channel_request_pty_term) \
  each(message_channel_request_reply_success) each(message_channel_request_subsystem) \
  each(message_free) each(message_get) each(message_reply_default) each(message_subtype) \
  each(message_type) each(pki_import_privkey_base64) each(remove_channel_callbacks) \
  each(set_blocking) each(set_channel_callbacks)
// clang-format on

namespace misfire {

struct Libssh {
  decltype(&ssh_new) new_session = nullptr;
  decltype(&ssh_free) free_session = nullptr;
#define MISFIRE_DECLARE(name) decltype(&ssh_##name) name = nullptr;  // NOLINT: it is a declarator
  MISFIRE_LIBSSH_FUNCTIONS(MISFIRE_DECLARE)
#undef MISFIRE_DECLARE
};

// Throws InputError if the library is not installed.
const Libssh& libssh();
// Only the static program defines this, since it cannot load a library.
[[gnu::weak]] Libssh linked_libssh();

}  // namespace misfire
