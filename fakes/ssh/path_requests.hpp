// The SFTP requests that name a path, and are over with one reply.
#pragma once

#include <functional>
#include <optional>

#include "fakes/ssh/packets.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::vm::ssh {

struct PathRequest {
  const Operation& operation;
  std::string_view verb;
  std::string path;
  // Does it, and returns the packet that answers it.
  std::function<std::string(const guest::Files&, Exchange&)> answer;
};

// `reader` stands after the id, and after an extension's name. Nothing for any other request.
std::optional<PathRequest> read_path_request(PacketType type, std::string_view extension,
                                             std::uint32_t id, PacketReader& reader);
guest::Errno set_attributes(const guest::Files& files, const std::string& path,
                            const Attributes& attributes);

}  // namespace misfire::vm::ssh
