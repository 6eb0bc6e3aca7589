#include "harness/codec/ssh_events.hpp"

#include "harness/base/big_endian.hpp"

namespace misfire {

std::string SshEvent::encoded() const {
  auto text = static_cast<char>(kind) + to_big_endian(channel, 4) + to_big_endian(bytes.size(), 4);
  return text += bytes;
}

std::optional<SshEvent> SshEvent::take(std::string_view& input) {
  constexpr std::size_t head_size = 9;
  if (input.size() < head_size) return std::nullopt;
  const auto size = from_big_endian(input.substr(5, 4));
  if (input.size() - head_size < size) return std::nullopt;
  const SshEvent event{static_cast<Kind>(input[0]),
                       static_cast<ChannelId>(from_big_endian(input.substr(1, 4))),
                       input.substr(head_size, size)};
  input.remove_prefix(head_size + size);
  return event;
}

}  // namespace misfire
