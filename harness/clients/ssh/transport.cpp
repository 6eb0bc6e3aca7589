#include "harness/clients/ssh/transport.hpp"

#include <sys/ioctl.h>

#include <array>
#include <stdexcept>

#include "harness/base/strings.hpp"
#include "harness/clients/ssh/keys.hpp"
#include "harness/clients/system/sockets.hpp"

namespace misfire {

SshTransport::SshTransport() : session_(libssh().new_session(), libssh().free_session) {
  const std::unique_ptr<ssh_bind_struct, void (*)(ssh_bind)> settings(libssh().bind_new(),
                                                                      libssh().bind_free);
  if (!session_ || !settings) throw std::bad_alloc();
  const bool reads_the_machines_settings = false;
  libssh().bind_options_set(settings.get(), SSH_BIND_OPTIONS_PROCESS_CONFIG,
                            &reads_the_machines_settings);
  // Or what a client prints of it would change with libssh's version.
  libssh().bind_options_set(settings.get(), SSH_BIND_OPTIONS_BANNER, "misfire");
  ssh_key key = nullptr;
  libssh().pki_import_privkey_base64(ssh_host_key.private_file().c_str(), nullptr, nullptr, nullptr,
                                     &key);
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()),
          "socketpair");
  outer_end_ = Descriptor(ends[0]);
  // The settings now own the key, and the session its end of the pair.
  if (libssh().bind_options_set(settings.get(), SSH_BIND_OPTIONS_IMPORT_KEY, key) != SSH_OK ||
      libssh().bind_accept_fd(settings.get(), session(), ends[1]) != SSH_OK)
    throw std::runtime_error(concat({"libssh cannot serve: ", libssh().get_error(settings.get())}));
  libssh().set_blocking(session(), 0);
}

bool SshTransport::is_over() const {
  return (libssh().get_status(session()) & (SSH_CLOSED | SSH_CLOSED_ERROR)) != 0;
}

void SshTransport::offer(std::string_view& bytes) {
  if (!bytes.empty()) bytes.remove_prefix(send_some(outer_end_, bytes).value_or(bytes.size()));
}

bool SshTransport::has_unread_input() const {
  int unread = 0;
  return !is_over() && ioctl(libssh().get_fd(session()), FIONREAD, &unread) == 0 && unread > 0;
}

void SshTransport::collect_output() {
  for (bool has_more = true; has_more;) {
    has_more = !is_over() && libssh().blocking_flush(session(), 0) == SSH_AGAIN;
    while (receive_some(outer_end_, output_) == Received::bytes) continue;
  }
}

}  // namespace misfire
