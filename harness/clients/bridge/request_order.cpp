#include "harness/clients/bridge/request_order.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire {

std::string sort_key_of(std::string_view bytes, const std::vector<std::string>& issued_ids) {
  constexpr std::size_t longest_body = 4096;
  constexpr std::size_t shortest_id = 4;
  constexpr std::string_view hexadecimal = "0123456789abcdefABCDEF";
  const auto line = bytes.substr(0, bytes.find("\r\n"));
  if (!contains(line, " HTTP/1.")) return "";
  const auto body = bytes.substr(std::min(bytes.find("\r\n\r\n"), bytes.size()), longest_body);
  const auto text = concat({line, body});
  std::string key;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = std::clamp(text.find_first_not_of(hexadecimal, at), at + 1, text.size());
    const auto word = std::string_view(text).substr(at, end - at);
    const auto begins_with_it = [&](const std::string& id) { return id.starts_with(word); };
    if (word.size() < shortest_id ||
        (word.size() >= 12 && std::ranges::any_of(issued_ids, begins_with_it)))
      key += word;
  }
  return key;
}

}  // namespace misfire
