#include "harness/codec/other_protocols.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using namespace std::string_view_literals;

struct Greeting {
  std::size_t offset;
  std::string_view bytes;
  std::string_view protocol;
};

constexpr Greeting greetings[] = {
    {0, "AMQP", "AMQP"},
    {0, "\x80\x03\x00"sv, "SPDY"},
    {0, "PROXY TCP", "the PROXY protocol"},
    {0, "\r\n\r\n\0\r\nQUIT\n"sv, "the PROXY protocol"},
    {4, "\x00\x03\x00\x00user"sv, "the protocol of PostgreSQL"},
    {4, "\x04\xd2\x16", "the protocol of PostgreSQL"},
    {2, "\x00\x04MQTT"sv, "MQTT"},
    {3, "\x00\x04MQTT"sv, "MQTT"},
    {0, "\x05", "SOCKS"},
    {0, "\x04\x01", "SOCKS"},
};

bool is_redis(std::string_view bytes) {
  const auto count_end = bytes.find_first_not_of("0123456789", 1);
  return bytes.starts_with('*') && count_end != std::string_view::npos &&
         bytes.substr(count_end).starts_with("\r\n$");
}

}  // namespace

std::optional<std::string> error_about_protocol(std::string_view first_bytes) {
  const auto error_message = [](std::string_view protocol) {
    return fmt::format("it speaks {}, and misfire speaks only HTTP/1.1, HTTP/2 and WebSocket",
                       protocol);
  };
  if (first_bytes.starts_with('\x16')) {
    return "it speaks TLS, which misfire serves only in a scenario with world.hosts. Add that key, "
           "or give the client an http:// URL";
  }
  if (first_bytes.starts_with("SSH-")) {
    return "it speaks SSH, which misfire serves only on $MISFIRE_SSH_PORT, and on port 22 of a "
           "name "
           "that world.hosts leads to the VM";
  }
  for (const auto& [offset, bytes, protocol] : greetings) {
    if (first_bytes.substr(std::min(offset, first_bytes.size())).starts_with(bytes))
      return error_message(protocol);
  }
  if (is_redis(first_bytes)) return error_message("the protocol of Redis");
  const auto first = first_bytes.empty() ? 'G' : static_cast<unsigned char>(first_bytes[0]);
  if ((first >= ' ' && first <= '~') || first == '\r' || first == '\n') return std::nullopt;
  return error_message(fmt::format("an unknown binary protocol that starts with \"{}\"",
                                   printable(first_bytes.substr(0, 8))));
}

}  // namespace misfire
