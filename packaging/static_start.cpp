// A static program must not load the host's plug-ins, which were built for another C library.
#include <nss.h>
#include <openssl/crypto.h>

namespace {

[[gnu::constructor]] void use_no_plug_ins() {
  // These two are part of the C library. Others, such as mDNS, are shared objects.
  __nss_configure_lookup("hosts", "files dns");
  __nss_configure_lookup("passwd", "files");
  // The host's openssl.cnf may name a provider.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace
