#include "harness/provider/world_view.hpp"

#include <fmt/format.h>

namespace misfire {

std::string WorldView::limit_passed() const {
  if (memory_.is_over()) {
    return fmt::format(
        "what the guests and the history hold is over the limit of {} MiB in one run",
        run_memory_limit >> 20);
  }
  return fmt::format("requests, replies and output are over the limit of {} MiB in one run",
                     run_data_limit >> 20);
}

}  // namespace misfire
