#include "harness/clients/tls/tls_session.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

namespace misfire {

TlsSession::TlsSession(const Authority& authority)
    : ssl_(SSL_new(authority.server_settings()), SSL_free) {
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
}

std::string TlsSession::decrypt(std::string_view bytes) {
  BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
  std::string plain;
  std::array<char, 16384> block;  // NOLINT: filled by the read
  int count = 0;
  const bool was_open = SSL_is_init_finished(ssl_.get()) != 0;
  ERR_clear_error();
  while ((count = SSL_read(ssl_.get(), block.data(), block.size())) > 0)
    plain.append(block.data(), static_cast<std::size_t>(count));
  const int error = SSL_get_error(ssl_.get(), count);
  input_ended_ = error != SSL_ERROR_WANT_READ;
  if (error == SSL_ERROR_SSL && !was_open) {
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    failure_ = reason == nullptr ? "no reason was given" : reason;
    // Such reasons are the alerts that a peer sends.
    was_turned_down_ = ERR_GET_REASON(ERR_peek_error()) >= SSL_AD_REASON_OFFSET;
  }
  return plain;
}

void TlsSession::encrypt(std::string_view bytes) {
  SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
}

void TlsSession::close() {
  SSL_shutdown(ssl_.get());
}

std::string TlsSession::take_output() {
  auto* output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace misfire
