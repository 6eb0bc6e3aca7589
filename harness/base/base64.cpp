#include "harness/base/base64.hpp"

#include <openssl/evp.h>

#include <memory>

namespace misfire {

std::string base64_encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string base64_decode(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> decoder(
      EVP_ENCODE_CTX_new(), EVP_ENCODE_CTX_free);
  EVP_DecodeInit(decoder.get());
  // Protobuf's JSON may leave the padding out.
  const auto padded = std::string(text) + std::string((4 - text.size() % 4) % 4, '=');
  std::string bytes(padded.size(), '\0');
  int size = 0;
  EVP_DecodeUpdate(decoder.get(), reinterpret_cast<unsigned char*>(bytes.data()), &size,
                   reinterpret_cast<const unsigned char*>(padded.data()),
                   static_cast<int>(padded.size()));
  bytes.resize(size);
  return bytes;
}

}  // namespace misfire
