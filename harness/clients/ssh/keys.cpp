#include "harness/clients/ssh/keys.hpp"

#include "harness/base/base64.hpp"
#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

constexpr std::string_view key_type = "ssh-ed25519";

std::string with_length(std::string_view bytes) {
  return concat({to_big_endian(bytes.size(), 4), bytes});
}

std::string public_blob(const SshKey& key) {
  return with_length(key_type) + with_length(base64_decode(key.public_part));
}

}  // namespace

std::string SshKey::public_text() const {
  return concat({key_type, " ", base64_encode(public_blob(*this))});
}

std::string SshKey::private_file() const {
  constexpr std::size_t block_size = 8;
  constexpr std::size_t line_length = 70;
  constexpr std::string_view label = "OPENSSH PRIVATE KEY-----\n";
  // It starts with two equal numbers, by which a reader tells that its passphrase was right.
  auto secret = std::string(8, '\0') + public_blob(*this) +
                with_length(concat({seed, base64_decode(public_part)})) + with_length("misfire");
  for (char padding = 1; secret.size() % block_size != 0; ++padding) secret += padding;
  const auto no_cipher = with_length("none") + with_length("none") + with_length("");
  const auto text = base64_encode(
      concat({std::string_view("openssh-key-v1\0", 15), no_cipher, to_big_endian(1, 4),
              with_length(public_blob(*this)), with_length(secret)}));
  auto file = concat({"-----BEGIN ", label});
  for (std::size_t at = 0; at < text.size(); at += line_length)
    file += text.substr(at, line_length) + '\n';
  return concat({file, "-----END ", label});
}

}  // namespace misfire
