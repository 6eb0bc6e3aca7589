#include "harness/clients/tls/authority.hpp"

#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "harness/base/assert.hpp"
#include "harness/base/big_endian.hpp"

namespace misfire {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;
using Extensions = std::vector<std::pair<int, std::string>>;

Key new_key() {
  return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
}

// With no `issuer`, the certificate signs itself.
Certificate issue(const char* name, const Key& key, const Extensions& extensions, X509* issuer,
                  const Key& issuers_key) {
  Certificate made(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made.get()), issuer == nullptr ? 1 : 2);
  // Every simulated date is in there, those of control runs too.
  ASN1_TIME_set_string_X509(X509_getm_notBefore(made.get()), "20251201000000Z");
  ASN1_TIME_set_string_X509(X509_getm_notAfter(made.get()), "20300101000000Z");
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
  if (issuer == nullptr) issuer = made.get();
  X509_set_issuer_name(made.get(), X509_get_subject_name(issuer));
  X509_set_pubkey(made.get(), key.get());
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made.get(), nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    auto* extension = X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str());
    MISFIRE_ASSERT(extension != nullptr);
    X509_add_ext(made.get(), extension, -1);
    X509_EXTENSION_free(extension);
  }
  const int signature_size = X509_sign(made.get(), issuers_key.get(), EVP_sha256());
  MISFIRE_ASSERT(signature_size > 0);
  return made;
}

std::string written(int (*write)(BIO*, const X509*), const Certificate& certificate) {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  write(memory.get(), certificate.get());
  std::string bytes(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

// Java trusts a PKCS#12 file only with a mark that OpenSSL 3.0 cannot write. So this is a JKS file,
// with one trusted certificate and an empty password.
std::string key_store_with(const std::string& certificate) {
  const auto text = [](const std::string& word) { return to_big_endian(word.size(), 2) + word; };
  const auto number = [](std::uint64_t value) { return to_big_endian(value, 4); };
  const auto store = number(0xfeedfeed) + number(2) + number(1) + number(2) + text("misfire") +
                     to_big_endian(0, 8) + text("X.509") + number(certificate.size()) + certificate;
  const auto salted = "Mighty Aphrodite" + store;
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(), digest.data());
  return store + std::string(digest.begin(), digest.end());
}

int choose_protocol(SSL*, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void*) {
  static constexpr std::string_view spoken = "\x02h2\x08http/1.1";
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                           reinterpret_cast<const unsigned char*>(spoken.data()),
                                           spoken.size(), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

Authority::Authority(const std::vector<std::string>& names)
    : settings_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  const auto own_key = new_key();
  const auto own = issue("misfire test authority", own_key,
                         {{NID_basic_constraints, "critical,CA:TRUE"},
                          {NID_key_usage, "critical,keyCertSign,cRLSign"},
                          {NID_subject_key_identifier, "hash"}},
                         nullptr, own_key);
  pem_ = written(PEM_write_bio_X509, own);
  java_key_store_ = key_store_with(written(i2d_X509_bio, own));

  std::string subjects = "IP:127.0.0.1,DNS:localhost";
  for (const auto& name : names) subjects += ",DNS:" + name;
  const auto key = new_key();
  const auto certificate = issue("misfire", key,
                                 {{NID_basic_constraints, "critical,CA:FALSE"},
                                  {NID_key_usage, "critical,digitalSignature"},
                                  {NID_ext_key_usage, "serverAuth"},
                                  {NID_authority_key_identifier, "keyid"},
                                  {NID_subject_alt_name, subjects}},
                                 own.get(), own_key);
  SSL_CTX_use_certificate(settings_.get(), certificate.get());
  SSL_CTX_use_PrivateKey(settings_.get(), key.get());
  // Runs must share nothing, and so no session is ever resumed.
  SSL_CTX_set_session_cache_mode(settings_.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(settings_.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(settings_.get(), 0);
  SSL_CTX_set_alpn_select_cb(settings_.get(), choose_protocol, nullptr);
}

}  // namespace misfire
