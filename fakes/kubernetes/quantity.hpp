// Amounts such as "1.5Gi" and "100m".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace misfire::vm::kubernetes {

struct Quantity {
  std::int64_t thousandths = 0;  // Rounded away from zero.
  std::string text{};            // As the server writes it back: "1536Mi".
};

// Throws HttpError 400 for a text such as "1GB", and NotModelled for a huge amount.
Quantity read_quantity(std::string_view text);

}  // namespace misfire::vm::kubernetes
