// How the API server wants names, labels and amounts to be written.
#pragma once

#include <optional>
#include <string_view>

namespace misfire::vm::kubernetes {

inline constexpr std::size_t longest_label = 63;
inline constexpr std::size_t longest_name = 253;

// As in RFC 1123: "web-1", and "web-1.example".
bool is_dns_label(std::string_view text);
bool is_dns_subdomain(std::string_view text);
// "app" or "example.com/app". An annotation's key is the same, in any case.
bool is_label_key(std::string_view text);
bool is_label_value(std::string_view text);
// Of a ConfigMap's or a Secret's data. It becomes a file's name.
bool is_data_key(std::string_view text);
// The value of "1.5Gi" or "100m". Nothing for "1GB".
std::optional<double> read_quantity(std::string_view text);

}  // namespace misfire::vm::kubernetes
