// The two Ed25519 keys of misfire's SSH. They guard nothing, since the server lets anyone in. So
// they are fixed: a run spends no time on making them, and a fingerprint is the same in every run.
#pragma once

#include <string>
#include <string_view>

namespace misfire {

struct SshKey {
  std::string_view seed;
  std::string_view public_part;  // In base64. Working it out would mean setting up OpenSSL.

  // As a line of known_hosts or authorized_keys has it.
  std::string public_text() const;
  // In OpenSSH's format, with no passphrase.
  std::string private_file() const;
};

inline constexpr SshKey ssh_host_key{"misfire's fake host: no secret!!",
                                     "m/4daXELMuW6bcCb515jr1mrn0PDjBKPzxnUxrCDo6E="};
inline constexpr SshKey ssh_user_key{"misfire's test user: no secret!!",
                                     "Svlwm4LeLUiSdT2ElxSbqJYV8cYYGxE5NCl4HGI6IAk="};

}  // namespace misfire
