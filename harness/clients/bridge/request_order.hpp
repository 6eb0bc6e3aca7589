// One order for the requests that a client has sent at the same time, whichever thread came first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace misfire {

// Names a thread by its birth, as "the second child of the first child". Ids would differ from run
// to run.
using Birth = std::vector<std::uint32_t>;

// What tells a connection from others that carry equal requests.
struct ConnectionOrder {
  std::uint64_t first_turn = UINT64_MAX;  // Among the connections that have been heard.
  Birth opener{};

  auto operator<=>(const ConnectionOrder&) const = default;
};

// What of a request is the same in every run: its first line and body, without the words that may
// be random. `issued_ids` are not. Empty for bytes that begin no HTTP request.
std::string sort_key_of(std::string_view bytes, const std::vector<std::string>& issued_ids);

}  // namespace misfire
